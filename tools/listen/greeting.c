/* The commands about the connection, most of which clients send when they connect. */
#include "listen/client.h"

#include <string.h>

/* The release of Redis whose protocol this is. Clients choose what to send by it. */
#define REDIS_VERSION "7.0.0"

/* The time that it takes depends only on the guess. */
static bool is_password(struct shmbloom_key guess, const char *password)
{
    size_t len = strlen(password);
    const char *bytes = guess.data;
    volatile size_t difference = guess.len ^ len;
    for (size_t i = 0; i < guess.len; i++)
        difference |= (unsigned char)(bytes[i] ^ password[i % len]);
    return !difference;
}

/* False once it has refused. `user` may be NULL. */
static bool authenticate(struct client *client, const struct shmbloom_key *user,
                         struct shmbloom_key guess)
{
    if (!user && !client->password)
        return !client_refuse(client, "ERR AUTH <password> called without any password configured "
                                      "for the default user");
    if ((user && !argument_is(*user, "default")) ||
        (client->password && !is_password(guess, client->password)))
        return !client_refuse(client,
                              "WRONGPASS invalid username-password pair or user is disabled.");
    client->needs_password = false;
    return true;
}

static bool run_auth(struct client *client)
{
    return !authenticate(client, client->count == 3 ? &client->arguments[1] : NULL,
                         client->arguments[client->count - 1]) ||
           client_agree(client);
}

static void set_name(struct client *client, struct shmbloom_key name)
{
    size_t len = name.len < sizeof client->name ? name.len : sizeof client->name - 1;
    memcpy(client->name, name.data, len);
    client->name[len] = '\0';
}

static void introduce(struct client *client)
{
    static const char *const texts[] = {"server", "shmbloom",   "version", REDIS_VERSION,
                                        "mode",   "standalone", "role",    "master"};
    struct replies *out = &client->out;
    size_t count = sizeof texts / sizeof texts[0];
    reply_map(out, count / 2 + 3);
    for (size_t i = 0; i < count; i++) {
        /* Some clients read the reply by position, so keep Redis's order. */
        if (strcmp(texts[i], "mode") == 0) {
            reply_text(out, "proto");
            reply_integer(out, out->is_resp3 ? 3 : 2);
            reply_text(out, "id");
            reply_integer(out, client->id);
        }
        reply_text(out, texts[i]);
    }
    reply_text(out, "modules");
    reply_array(out, 0);
}

static bool run_hello(struct client *client)
{
    const struct shmbloom_key *arguments = client->arguments;
    if (client->count > 1 && !argument_is(arguments[1], "2") && !argument_is(arguments[1], "3"))
        return client_refuse(client, "NOPROTO unsupported protocol version");
    for (size_t i = 2; i < client->count; i++) {
        if (argument_is(arguments[i], "auth") && i + 2 < client->count) {
            if (!authenticate(client, &arguments[i + 1], arguments[i + 2]))
                return true;
            i += 2;
        } else if (argument_is(arguments[i], "setname") && i + 1 < client->count) {
            set_name(client, arguments[++i]);
        } else {
            return client_refuse(client, "ERR Syntax error in HELLO option");
        }
    }
    if (client->needs_password)
        return client_refuse(client, "NOAUTH HELLO must be called with the client already "
                                     "authenticated, or with AUTH default <password>");
    if (client->count > 1)
        client->out.is_resp3 = argument_is(arguments[1], "3");
    introduce(client);
    return true;
}

static bool run_echo(struct client *client)
{
    reply_bulk(&client->out, client->arguments[1].data, client->arguments[1].len);
    return true;
}

static bool run_ping(struct client *client)
{
    if (client->count > 1)
        return run_echo(client);
    reply_simple(&client->out, "PONG");
    return true;
}

static bool run_quit(struct client *client)
{
    client->is_closing = true;
    return client_agree(client);
}

static bool run_select(struct client *client)
{
    return argument_is(client->arguments[1], "0")
               ? client_agree(client)
               : client_refuse(client, "ERR DB index is out of range: there is only database 0");
}

static bool run_client(struct client *client)
{
    struct shmbloom_key word = client->arguments[1];
    if (argument_is(word, "setname") && client->count == 3) {
        set_name(client, client->arguments[2]);
        client_agree(client);
    } else if (argument_is(word, "setinfo")) {
        client_agree(client);
    } else if (argument_is(word, "id")) {
        reply_integer(&client->out, client->id);
    } else if (!argument_is(word, "getname")) {
        client_refuse(client,
                      "ERR unknown subcommand: CLIENT has SETNAME, GETNAME, SETINFO and ID");
    } else if (*client->name) {
        reply_text(&client->out, client->name);
    } else {
        reply_null(&client->out);
    }
    return true;
}

/* No command is described. */
static bool run_command(struct client *client)
{
    if (client->count == 1)
        reply_array(&client->out, 0);
    else if (argument_is(client->arguments[1], "docs"))
        reply_map(&client->out, 0);
    else
        client_refuse(client, "ERR unknown subcommand: COMMAND has only DOCS");
    return true;
}

/* There are none of Redis's settings. redis-benchmark warns unless these two have a value. */
static bool run_config(struct client *client)
{
    if (!argument_is(client->arguments[1], "get"))
        return client_refuse(client, "ERR unknown subcommand: CONFIG has only GET");
    struct shmbloom_key name = client->arguments[client->count - 1];
    bool is_known = argument_is(name, "save") || argument_is(name, "appendonly");
    reply_map(&client->out, is_known);
    if (is_known) {
        reply_bulk(&client->out, name.data, name.len);
        reply_text(&client->out, argument_is(name, "save") ? "" : "yes");
    }
    return true;
}

static bool run_info(struct client *client)
{
    reply_text(&client->out, "# Server\r\nredis_version:" REDIS_VERSION "\r\n"
                             "shmbloom_version:" SHMBLOOM_VERSION "\r\nredis_mode:standalone\r\n"
                             "\r\n# Persistence\r\nloading:0\r\n"
                             "\r\n# Replication\r\nrole:master\r\n");
    return true;
}

const struct redis_command greeting_commands[] = {
    {"ping", run_ping, 1, 2},
    {"echo", run_echo, 2, 2},
    {"hello", run_hello, 1, 7, COMMAND_NEEDS_NO_PASSWORD},
    {"auth", run_auth, 2, 3, COMMAND_NEEDS_NO_PASSWORD},
    {"quit", run_quit, 1, ANY_NUMBER, COMMAND_NEEDS_NO_PASSWORD | COMMAND_IS_NEVER_QUEUED},
    {"select", run_select, 2, 2},
    {"client", run_client, 2, ANY_NUMBER},
    {"command", run_command, 1, ANY_NUMBER},
    {"config", run_config, 2, ANY_NUMBER},
    {"info", run_info, 1, ANY_NUMBER},
    {0},
};
