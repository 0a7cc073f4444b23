/* A hosts file that is accepted gives each word outside its comments, except a line's address. */
#include "reading.h"

static bool is_ascii_text(const uint8_t *data, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (data[i] > '~' || (data[i] < ' ' && data[i] != '\t' && data[i] != '\n'))
            return false;
    return true;
}

static void list_names(struct list *names, char *text)
{
    for (char *line; (line = strsep(&text, "\n"));) {
        char *rest;
        line[strcspn(line, "#")] = '\0';
        char *first = strtok_r(line, " \t", &rest);
        char *second = first ? strtok_r(NULL, " \t", &rest) : NULL;
        for (char *name = second ? second : first; name; name = strtok_r(NULL, " \t", &rest))
            list_put(names, (struct shmbloom_key){name, strlen(name)});
    }
}

void target_run(const uint8_t *data, size_t size)
{
    struct request request = {{{FORMAT_HOSTS}}};
    struct reading reading;
    reading_take(&reading, &request, (const char *)data, size);
    if (reading.accepted && is_ascii_text(data, size)) {
        struct list names;
        char *text = strndup((const char *)data, size);
        require(text);
        list_open(&names);
        list_names(&names, text);
        require(list_equals(&reading.keys, &names));
        list_close(&names);
        free(text);
    }
    reading_forget(&reading);
}

void target_make_seeds(void)
{
    SEED("# list\n0.0.0.0 a.example\n\n::1\tb c # d\nfe80::1%lo0 e\n f.example#g\n");
}
