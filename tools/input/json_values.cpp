#include "input/json_values.h"

#include "input/format.h"

#include <algorithm>
#include <new>
#include <simdjson.h>
#include <string_view>

using simdjson::error_code;
using simdjson::ondemand::json_type;
using std::string_view;

static_assert(JSON_VALUES_MARGIN >= simdjson::SIMDJSON_PADDING);

namespace
{

/* simdjson asserts, rather than checks, that it is not led deeper than its limit. */
constexpr unsigned deepest = 64;

/* What is left of a path within some object, and where its value goes. */
struct wanted {
    string_view path;
    json_value *found;
};

bool starts_with(string_view path, string_view name)
{
    return name.empty() || (name.size() <= path.size() && name[0] == path[0] &&
                            path.compare(0, name.size(), name) == 0);
}

bool is_literal(string_view token)
{
    auto is_of_number = [](char byte) {
        return (byte >= '0' && byte <= '9') || string_view("+-.eE").find(byte) != string_view::npos;
    };
    return (!token.empty() && std::all_of(token.begin(), token.end(), is_of_number)) ||
           token == "true" || token == "false";
}

/* Takes a document or a value within one. Numbers stay as written, so that none loses digits. */
template <typename holder> error_code take_value(holder &value, json_value &found)
{
    json_type type;
    if (error_code error = value.type().get(type))
        return error;
    if (type == json_type::object || type == json_type::array) {
        found = {type == json_type::object ? JSON_SORT_OBJECT : JSON_SORT_ARRAY, nullptr, 0};
        return simdjson::SUCCESS;
    }
    string_view token;
    if (error_code error =
            simdjson::simdjson_result<string_view>(value.raw_json_token()).get(token))
        return error;
    while (!token.empty() && static_cast<unsigned char>(token.back()) <= ' ')
        token.remove_suffix(1);
    if (type != json_type::string) {
        found = {token == "null" ? JSON_SORT_NULL : JSON_SORT_LITERAL, token.data(), token.size()};
        return token == "null" || is_literal(token) ? simdjson::SUCCESS : simdjson::NUMBER_ERROR;
    }
    if (token.find('\\') == string_view::npos) {
        found = {JSON_SORT_STRING, token.data() + 1, token.size() - 2};
        return simdjson::SUCCESS;
    }
    error_code error = value.get_string().get(token);
    found = {JSON_SORT_UNESCAPED, token.data(), token.size()};
    return error;
}

/* Few names have escapes, and the others need no copy. */
error_code take_name(simdjson::ondemand::field &field, string_view &name)
{
    const char *start = field.key().raw();
    const char *end = start;
    while (*end != '"' && *end != '\\')
        end++;
    name = string_view(start, static_cast<size_t>(end - start));
    return *end == '"' ? simdjson::SUCCESS : field.unescaped_key().get(name);
}

// NOLINTNEXTLINE(misc-no-recursion): `deepest` bounds it
template <typename holder>
error_code search(holder &value, const wanted *list, size_t count, unsigned depth)
{
    simdjson::ondemand::object object;
    if (error_code error = depth > deepest ? simdjson::DEPTH_ERROR : value.get_object().get(object))
        return error;
    for (auto member : object) {
        simdjson::ondemand::field field;
        string_view name;
        error_code error = std::move(member).get(field);
        if (error || (error = take_name(field, name)))
            return error;
        wanted deeper[FORMAT_MOST_COLUMNS];
        size_t deeper_count = 0;
        const json_value *taken = nullptr;
        for (const wanted *one = list; one < list + count; one++) {
            if (!starts_with(one->path, name))
                continue;
            if (one->path.size() > name.size()) {
                if (one->path[name.size()] == '.')
                    deeper[deeper_count++] = {one->path.substr(name.size() + 1), one->found};
            } else if (one->found->sort != JSON_SORT_MISSING) {
                one->found->sort = JSON_SORT_REPEATED;
            } else if (taken) {
                *one->found = *taken;
            } else if ((error = take_value(field.value(), *one->found))) {
                return error;
            } else {
                taken = one->found;
            }
        }
        json_type type;
        if (!deeper_count || (taken && taken->sort != JSON_SORT_OBJECT))
            continue;
        if ((error = field.value().type().get(type)) ||
            (type == json_type::object &&
             (error = search(field.value(), deeper, deeper_count, depth + 1))))
            return error;
        for (size_t i = 0; type == json_type::array && i < deeper_count; i++)
            deeper[i].found->sort = JSON_SORT_ARRAY;
    }
    return simdjson::SUCCESS;
}

} // namespace

struct json_values {
    simdjson::ondemand::parser parser;
    string_view paths[FORMAT_MOST_COLUMNS];
    size_t count;
};

json_values *json_values_new(const char *const *paths, size_t count)
{
    auto *values = new (std::nothrow) json_values{simdjson::ondemand::parser(), {}, count};
    for (size_t i = 0; values && i < count; i++)
        values->paths[i] = paths[i];
    return values;
}

void json_values_free(json_values *values)
{
    delete values;
}

static error_code find_whole(simdjson::ondemand::document &document, string_view line,
                             json_value &found)
{
    string_view token;
    error_code error = document.raw_json_token().get(token);
    if (error || (error = take_value(document, found)) || found.sort >= JSON_SORT_OBJECT)
        return error;
    return token.end() == line.end() ? simdjson::SUCCESS : simdjson::TRAILING_CONTENT;
}

static error_code find_paths(const json_values &values, simdjson::ondemand::document &document,
                             json_value *found)
{
    wanted list[FORMAT_MOST_COLUMNS];
    for (size_t i = 0; i < values.count; i++) {
        list[i] = {values.paths[i], &found[i]};
        found[i] = {JSON_SORT_MISSING, nullptr, 0};
    }
    if (error_code error = search(document, list, values.count, 0))
        return error;
    /* A second record on the line would go unread. */
    return document.current_location().error() == simdjson::OUT_OF_BOUNDS
               ? simdjson::SUCCESS
               : simdjson::TRAILING_CONTENT;
}

const char *json_values_find(json_values *values, const char *line, size_t len, json_value *found)
{
    simdjson::ondemand::document document;
    error_code error = values->parser.iterate(line, len, len + JSON_VALUES_MARGIN).get(document);
    if (!error)
        error = values->count ? find_paths(*values, document, found)
                              : find_whole(document, string_view(line, len), *found);
    return error ? simdjson::error_message(error) : nullptr;
}
