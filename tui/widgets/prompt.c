#include "tui/widgets/dialog.h"

static void free_prompt(struct dialog *prompt)
{
    g_free(prompt->label);
    g_free(prompt->initial);
    g_free(prompt);
}

static void draw_prompt(struct dialog *prompt, struct area body G_GNUC_UNUSED, struct area footer)
{
    editor_draw(&prompt->editor, footer, prompt->label, "Ctrl-U Clear  Esc Cancel");
}

static bool feed_prompt(struct dialog *prompt, const struct key_input *input)
{
    const struct dialog_handlers *handlers = &prompt->handlers;
    if (input->key == KEYCODE_ENTER) {
        dialog_call(handlers->accept, prompt->editor.text, handlers->context);
        return false;
    }
    if (input->key == KEYCODE_ESCAPE) {
        dialog_call(handlers->change, prompt->initial, handlers->context);
        return false;
    }
    if (editor_feed(&prompt->editor, input->key)) {
        dialog_call(handlers->change, prompt->editor.text, handlers->context);
    }
    return true;
}

struct dialog *prompt_new(const char *label, const char *text, struct dialog_handlers handlers)
{
    struct dialog *prompt = g_new(struct dialog, 1);
    *prompt = (struct dialog){draw_prompt,
                              feed_prompt,
                              free_prompt,
                              .handlers = handlers,
                              .label = g_strdup(label),
                              .initial = g_strdup(text)};
    editor_set(&prompt->editor, text);
    return prompt;
}

static void draw_question(struct dialog *prompt, struct area body G_GNUC_UNUSED, struct area footer)
{
    static const char answers[] = " (y/n) ";
    draw_fill(footer, ROLE_PANEL, ' ');
    const int width = draw_width(prompt->label) + 1;
    struct area question = area_take_left(&footer, MIN(width, footer.width - (int)sizeof answers));
    draw_format(&question, ROLE_PANEL, " %s", prompt->label);
    draw_put(&footer, ROLE_KEY, answers);
}

static bool feed_question(struct dialog *prompt, const struct key_input *input)
{
    if (input->key == 'y' || input->key == 'Y') {
        dialog_call(prompt->handlers.accept, prompt->initial, prompt->handlers.context);
    }
    return false;
}

struct dialog *question_new(const char *question, const char *subject,
                            struct dialog_handlers handlers)
{
    struct dialog *dialog = prompt_new(question, subject, handlers);
    dialog->draw = draw_question;
    dialog->feed = feed_question;
    return dialog;
}
