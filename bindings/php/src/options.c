#include "options.h"

#include <zend_enum.h>

static const char *type_name(enum shmbloom_option_type type)
{
    switch (type) {
    case SHMBLOOM_OPTION_FLAG:
        return "bool";
    case SHMBLOOM_OPTION_RATE:
    case SHMBLOOM_OPTION_PERCENT:
    case SHMBLOOM_OPTION_DURATION:
    case SHMBLOOM_OPTION_TIME:
        return "float";
    case SHMBLOOM_OPTION_ACCOUNT:
        return "string|int";
    case SHMBLOOM_OPTION_CHOICE:
    case SHMBLOOM_OPTION_TEXT:
        return "string";
    default:
        return "int";
    }
}

static bool is_in_seconds(enum shmbloom_option_type type)
{
    return type == SHMBLOOM_OPTION_DURATION || type == SHMBLOOM_OPTION_TIME;
}

/* A number becomes a string in place, so that the text lasts as long as the call. */
static bool read_text(zval *given, const char **text)
{
    if (Z_TYPE_P(given) == IS_OBJECT && Z_OBJCE_P(given) == kind_class)
        given = zend_enum_fetch_case_value(Z_OBJ_P(given));
    if (Z_TYPE_P(given) == IS_LONG)
        convert_to_string(given);
    zend_string *string;
    if (!zend_parse_arg_str(given, &string, false, 0))
        return false;
    *text = strlen(ZSTR_VAL(string)) == ZSTR_LEN(string) ? ZSTR_VAL(string) : NULL;
    return true;
}

/* False if PHP's rules do not let it pass for the option's type. */
static bool read_value(zval *given, enum shmbloom_option_type type, struct shmbloom_value *value)
{
    const char *wanted = type_name(type);
    bool flag = false;
    zend_long integer = 0;
    bool ok;
    if (strcmp(wanted, "bool") == 0)
        ok = zend_parse_arg_bool(given, &flag, NULL, false, 0);
    else if (strcmp(wanted, "int") == 0)
        ok = zend_parse_arg_long(given, &integer, NULL, false, 0);
    else if (strcmp(wanted, "float") == 0)
        ok = zend_parse_arg_double(given, &value->real, NULL, false, 0);
    else
        ok = read_text(given, &value->text);
    value->integer = flag ? 1 : integer;
    value->real *= is_in_seconds(type) ? 1000 : 1;
    return ok;
}

static bool set(struct shmbloom_rebuild_options *options, unsigned groups, const char *name,
                zval *given)
{
    const struct shmbloom_option *option = shmbloom_option_find(SHMBLOOM_SPELL_PHP, name, groups);
    const char *method = get_active_function_name();
    struct shmbloom_value value = {0};
    int error = 0;
    if (!option)
        zend_throw_error(NULL, "Unknown named parameter $%s", name);
    else if (Z_TYPE_P(given) == IS_NULL)
        return true;
    else if (read_value(given, option->type, &value))
        error = shmbloom_option_set(options, option, &value);
    else if (!EG(exception))
        zend_type_error("ShmBloom\\Filter::%s(): $%s must be of type %s, %s given", method, name,
                        type_name(option->type), zend_zval_type_name(given));
    if (error == SHMBLOOM_E_CONFLICT)
        zend_value_error("ShmBloom\\Filter::%s(): $%s contradicts another option", method, name);
    else if (error)
        zend_value_error("ShmBloom\\Filter::%s(): $%s must be %s%s", method, name,
                         shmbloom_option_limits(option).text,
                         is_in_seconds(option->type) ? ", given in seconds" : "");
    return !EG(exception);
}

static bool set_unlisted(struct shmbloom_rebuild_options *options, unsigned groups,
                         HashTable *named)
{
    zend_string *name;
    zval *given;
    ZEND_HASH_FOREACH_STR_KEY_VAL(named, name, given)
    {
        if (!set(options, groups, ZSTR_VAL(name), given))
            return false;
    }
    ZEND_HASH_FOREACH_END();
    return true;
}

bool options_parse(struct shmbloom_rebuild_options *options, zend_execute_data *call,
                   unsigned groups)
{
    const zend_function *method = call->func;
    uint32_t count = ZEND_CALL_NUM_ARGS(call);
    if (count < method->common.required_num_args || count > method->common.num_args) {
        zend_wrong_parameters_count_error(method->common.required_num_args,
                                          method->common.num_args);
        return false;
    }
    *options = (struct shmbloom_rebuild_options){0};
    for (uint32_t number = 2; number <= count; number++)
        if (!set(options, groups, get_function_arg_name(method, number),
                 ZEND_CALL_ARG(call, number)))
            return false;
    if ((ZEND_CALL_INFO(call) & ZEND_CALL_HAS_EXTRA_NAMED_PARAMS) &&
        !set_unlisted(options, groups, call->extra_named_params))
        return false;
    struct shmbloom_message conflict = shmbloom_options_conflict(options, SHMBLOOM_SPELL_PHP);
    if (*conflict.text)
        zend_value_error("ShmBloom\\Filter::%s(): %s", get_active_function_name(), conflict.text);
    return !*conflict.text;
}
