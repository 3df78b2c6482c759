/* Prompts, questions and choosers: each takes the keys until it closes. See app_open_dialog. */
#pragma once

#include "tui/terminal/keys.h"
#include "tui/widgets/editor.h"

/* `text` is valid only during the call. An `accept` handler may open the next dialog. */
typedef void dialog_handler(const char *text, void *context);

struct dialog_handlers {
    dialog_handler *accept; /* on Enter; or NULL */
    /* Or NULL: on each edit or move, and on Esc with what the dialog began with. */
    dialog_handler *change;
    void *context;
};

struct dialog {
    void (*draw)(struct dialog *dialog, struct area body, struct area footer);
    /* False when it closes. */
    bool (*feed)(struct dialog *dialog, const struct key_input *input);
    void (*free)(struct dialog *dialog);
    bool lets_view_move; /* Up, Down and the wheel go to the view behind it */
    struct dialog_handlers handlers;
    char *label, *initial;
    struct editor editor;
};

/* A line of text in the footer. */
struct dialog *prompt_new(const char *label, const char *text, struct dialog_handlers handlers);
/* Yes or no. On yes, `accept` gets `subject`. */
struct dialog *question_new(const char *question, const char *subject,
                            struct dialog_handlers handlers);
/* A box of names that typing narrows down. The cursor starts on `current`. */
struct dialog *chooser_new(const char *title, const char *current, struct dialog_handlers handlers);
void chooser_add(struct dialog *dialog, const char *name, const char *detail);

static inline void dialog_call(dialog_handler *handler, const char *text, void *context)
{
    if (handler) {
        handler(text, context);
    }
}
