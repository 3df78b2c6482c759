#include "tui/terminal/terminal.h"

#include "tui/terminal/draw.h"
#include "tui/terminal/relay.h"

#include <curses.h>
#include <errno.h>
#include <langinfo.h>
#include <locale.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    ESCAPE_DELAY_MS = 15,
    MOUSE_BUTTON_COUNT = 5,
    CRASH_STACK_SIZE = 64 << 10
};

static const int noted_signals[] = {SIGINT,  SIGTERM, SIGHUP,    SIGQUIT, SIGUSR1, SIGUSR2,
                                    SIGALRM, SIGXCPU, SIGVTALRM, SIGTSTP, SIGCONT, SIGWINCH};
static const int crash_signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS};

static struct {
    SCREEN *screen;
    FILE *keyboard;
    int wake_fd;
    struct key_input press; /* the last of the mouse's first button */
    struct launch *launch;  /* or NULL */
    struct relay *relay;    /* while the terminal is lent to the command; else NULL */
    bool was_lent;
    struct area cursor;
    struct sigaction old_actions[NSIG];
    volatile sig_atomic_t pending[NSIG];
} terminal;

static void note_signal(int number)
{
    const int cause = errno;
    terminal.pending[number] = 1;
    eventfd_write(terminal.wake_fd, 1);
    errno = cause;
}

static void leave_screen(void)
{
    if (terminal.screen && !isendwin()) {
        endwin();
    }
}

/* endwin is not safe in a signal handler, but the process is crashing, so it is worth trying. */
static void crash(int number)
{
    sigaction(number, &terminal.old_actions[number], NULL);
    leave_screen();
    raise(number);
}

static void catch_signals(const int *numbers, size_t count, void (*handler)(int))
{
    const struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART | SA_ONSTACK};
    for (size_t i = 0; i < count; i++) {
        struct sigaction *old = &terminal.old_actions[numbers[i]];
        if (sigaction(numbers[i], NULL, old) == 0 && old->sa_handler != SIG_IGN) {
            sigaction(numbers[i], &action, NULL);
        }
    }
}

static void release_signals(const int *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        sigaction(numbers[i], &terminal.old_actions[numbers[i]], NULL);
    }
}

/* So that the crash handler also runs after a stack overflow. */
static void provide_crash_stack(void)
{
    static char memory[CRASH_STACK_SIZE];
    stack_t stack;
    if (sigaltstack(NULL, &stack) == 0 && (stack.ss_flags & SS_DISABLE)) {
        sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = sizeof memory}, NULL);
    }
}

/* The Linux console's fonts and the VT terminals lack the block symbols, whatever the locale. */
static bool has_symbols(void)
{
    return g_str_equal(nl_langinfo(CODESET), "UTF-8") && !g_str_has_prefix(termname(), "linux") &&
           !g_pattern_match_simple("vt??0*", termname());
}

static bool start_curses(GError **error)
{
    terminal.screen = newterm(NULL, stdout, terminal.keyboard);
    if (!terminal.screen || !tigetstr("cup")) {
        const char *name = g_getenv("TERM");
        return error_failed(error,
                            "cannot draw on a terminal of type '%s'; set TERM, or use -b for rows",
                            name ? name : "");
    }
    raw();
    noecho();
    nonl();
    keypad(stdscr, true);
    nodelay(stdscr, true);
    typeahead(-1);
    if (!g_getenv("ESCDELAY")) {
        set_escdelay(ESCAPE_DELAY_MS);
    }
    start_color();
    use_default_colors();
    return true;
}

/* Asks for every report, wanted or not: when ncurses filters one out, such as a button's release,
 * it blocks until the next key, even in nodelay mode. */
static void enable_mouse(void)
{
    mmask_t mask = REPORT_MOUSE_POSITION;
    for (int button = 1; button <= MOUSE_BUTTON_COUNT; button++) {
        mask |= NCURSES_MOUSE_MASK(button, NCURSES_BUTTON_PRESSED | NCURSES_BUTTON_RELEASED);
    }
    mousemask(mask, NULL);
    mouseinterval(0);
}

static bool open_keyboard_and_signals(struct launch *launch, GError **error)
{
    /* Input that is not the terminal's belongs to a launched command. */
    terminal.keyboard = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
    if (!terminal.keyboard) {
        return error_system(error, errno, "cannot read keys from /dev/tty");
    }
    terminal.wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    terminal.launch = launch;
    catch_signals(noted_signals, G_N_ELEMENTS(noted_signals), note_signal);
    provide_crash_stack();
    catch_signals(crash_signals, G_N_ELEMENTS(crash_signals), crash);
    return true;
}

bool terminal_open(bool mouse, bool ascii, struct launch *launch, GError **error)
{
    if (!isatty(STDOUT_FILENO)) {
        return error_failed(error, "the screen needs a terminal on standard output");
    }
    setlocale(LC_CTYPE, "");
    /* ncurses leaves alone the signals that have a handler when it starts. */
    if (!open_keyboard_and_signals(launch, error)) {
        return false;
    }
    if (!start_curses(error)) {
        terminal_close();
        return false;
    }
    if (mouse) {
        enable_mouse();
    }
    draw_set_ascii(ascii || !has_symbols());
    return true;
}

void terminal_close(void)
{
    g_clear_pointer(&terminal.relay, relay_free);
    if (terminal.screen) {
        leave_screen();
        delscreen(g_steal_pointer(&terminal.screen));
    }
    release_signals(crash_signals, G_N_ELEMENTS(crash_signals));
    release_signals(noted_signals, G_N_ELEMENTS(noted_signals));
    close(terminal.wake_fd);
    if (terminal.keyboard != stdin) {
        fclose(terminal.keyboard);
    }
}

void terminal_lend(void)
{
    leave_screen();
    if (!terminal.was_lent) {
        fputs("hwtop: this is the command's terminal; Ctrl-] returns to the screen\n", stdout);
        fflush(stdout);
    }
    terminal.was_lent = true;
    terminal.relay = relay_new(terminal.launch, fileno(terminal.keyboard));
}

bool terminal_is_lent(void)
{
    return terminal.relay != NULL;
}

int terminal_fill_fds(struct pollfd fds[TERMINAL_FD_COUNT])
{
    struct relay *relay = terminal.relay;
    fds[0] = (struct pollfd){.fd = fileno(terminal.keyboard),
                             .events = !relay || relay_take_keyboard(relay) ? POLLIN : 0};
    fds[1] = (struct pollfd){.fd = terminal.wake_fd, .events = POLLIN};
    fds[2] = (struct pollfd){.fd = relay ? launch_wake_fd(terminal.launch) : -1, .events = POLLIN};
    if (!relay) {
        return -1;
    }
    const bool has_news =
        launch_ended(terminal.launch, false, NULL) || launch_is_suspended(terminal.launch);
    return has_news ? 0 : relay_timeout_ms(relay);
}

static void resize(void)
{
    if (terminal.launch) {
        launch_copy_size(terminal.launch);
    }
    if (!terminal.screen) {
        return;
    }
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 && size.ws_col > 0) {
        resize_term(size.ws_row, size.ws_col);
    }
    terminal_invalidate();
}

static void give_back(void)
{
    leave_screen();
    if (terminal.relay) {
        relay_release_keyboard(terminal.relay);
    }
}

static void stop(void)
{
    if (terminal.launch && !launch_is_suspended(terminal.launch)) {
        launch_signal(terminal.launch, SIGTSTP);
    }
    give_back();
    struct sigaction ours;
    sigaction(SIGTSTP, &(struct sigaction){.sa_handler = SIG_DFL}, &ours);
    raise(SIGTSTP);
    sigaction(SIGTSTP, &ours, NULL);
    if (terminal.launch) {
        launch_resume(terminal.launch);
    }
}

static void serve_relay(bool *stale)
{
    const int escape = terminal.screen ? KEYCODE_CONTROL(']') : -1;
    if (relay_pass_keys(terminal.relay, escape) || launch_ended(terminal.launch, false, NULL)) {
        g_clear_pointer(&terminal.relay, relay_free);
        if (terminal.screen) {
            launch_show_output(terminal.launch, false);
            resize();
            *stale = true;
        }
    } else if (launch_is_suspended(terminal.launch)) {
        /* The command's job has stopped, but the user's shell sees only hwtop's. */
        terminal_suspend();
        if (!terminal.pending[SIGTSTP]) {
            launch_resume(terminal.launch);
        }
    }
}

/* The shell and the kernel may each send a further SIGHUP. After terminal_close that would kill
 * hwtop before it has finished the recording and passed the signal on to a launched command. */
static int hang_up(void)
{
    terminal.old_actions[SIGHUP].sa_handler = SIG_IGN;
    return SIGHUP;
}

static bool is_for_command(int signal)
{
    return launch_is_own_signal(signal) && terminal.launch &&
           !launch_ended(terminal.launch, false, NULL);
}

int terminal_handle(const struct pollfd fds[TERMINAL_FD_COUNT], bool *stale)
{
    if (fds[0].revents & (POLLHUP | POLLERR | POLLNVAL)) {
        return hang_up();
    }
    if (terminal.relay) {
        serve_relay(stale);
    }
    if (fds[1].revents) {
        eventfd_t count = 0;
        eventfd_read(terminal.wake_fd, &count);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(noted_signals); i++) {
        const int number = noted_signals[i];
        if (!terminal.pending[number]) {
            continue;
        }
        terminal.pending[number] = 0;
        if (number == SIGHUP) {
            return hang_up();
        }
        if (number == SIGTSTP) {
            stop();
        } else if (number == SIGCONT) {
            /* After SIGSTOP the shell has had the terminal; the next frame sets it up afresh. */
            leave_screen();
        } else if (is_for_command(number)) {
            launch_signal(terminal.launch, number);
        } else if (number != SIGWINCH) {
            return number;
        }
        resize();
        *stale = true;
    }
    return 0;
}

int terminal_lend_to_end(struct launch *launch)
{
    if (!open_keyboard_and_signals(launch, NULL)) {
        return 0;
    }
    terminal.relay = relay_new(launch, fileno(terminal.keyboard));
    int signal = 0;
    for (bool stale = false; terminal.relay && !signal;) {
        struct pollfd fds[TERMINAL_FD_COUNT];
        const int timeout_ms = terminal_fill_fds(fds);
        poll(fds, TERMINAL_FD_COUNT, timeout_ms);
        signal = terminal_handle(fds, &stale);
    }
    terminal_close();
    return signal;
}

/* Reports that arrive together make one KEY_MOUSE, and are queued newest first. The newest click or
 * turn of the wheel counts. A release in another column than the press makes a drag. */
static gunichar read_mouse(struct key_input *input)
{
    gunichar key = KEYCODE_OTHER;
    int release_x = -1;
    for (MEVENT event; getmouse(&event) == OK;) {
        if (key == KEYCODE_OTHER && (event.bstate & BUTTON1_RELEASED)) {
            release_x = event.x;
        } else if (key == KEYCODE_OTHER) {
            input->x = event.x;
            input->y = event.y;
            key = event.bstate & BUTTON1_PRESSED   ? KEYCODE_CLICK
                  : event.bstate & BUTTON4_PRESSED ? KEYCODE_WHEEL_UP
                  : event.bstate & BUTTON5_PRESSED ? KEYCODE_WHEEL_DOWN
                                                   : KEYCODE_OTHER;
        }
    }
    if (key == KEYCODE_CLICK) {
        terminal.press = *input;
    }
    if (release_x >= 0 && release_x != terminal.press.x) {
        *input = terminal.press;
        input->last_x = release_x;
        return KEYCODE_DRAG;
    }
    return key;
}

static gunichar function_key(wint_t code)
{
    static const struct {
        wint_t code;
        gunichar key;
    } keys[] = {
        {KEY_UP, KEYCODE_UP},
        {KEY_DOWN, KEYCODE_DOWN},
        {KEY_LEFT, KEYCODE_LEFT},
        {KEY_RIGHT, KEYCODE_RIGHT},
        {KEY_PPAGE, KEYCODE_PAGE_UP},
        {KEY_NPAGE, KEYCODE_PAGE_DOWN},
        {KEY_HOME, KEYCODE_HOME},
        {KEY_END, KEYCODE_END},
        {KEY_DC, KEYCODE_DELETE},
        {KEY_BTAB, KEYCODE_BACK_TAB},
        {KEY_F(1), KEYCODE_F1},
        {KEY_F(10), KEYCODE_F10},
        {KEY_ENTER, KEYCODE_ENTER},
        {KEY_BACKSPACE, KEYCODE_BACKSPACE},
        {KEY_SLEFT, KEYCODE_SHIFT_LEFT},
        {KEY_SRIGHT, KEYCODE_SHIFT_RIGHT},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        if (keys[i].code == code) {
            return keys[i].key;
        }
    }
    return KEYCODE_OTHER;
}

/* After an Esc, drops the rest of a control sequence that terminfo does not know, whose bytes would
 * otherwise act as keys. False for an Esc of its own. */
static bool skip_sequence(void)
{
    int byte = getch();
    if (byte != '[') {
        if (byte != ERR) {
            ungetch(byte);
        }
        return false;
    }
    do {
        byte = getch();
    } while (byte >= ' ' && byte < '@');
    return true;
}

bool terminal_has_input(void)
{
    return poll(&(struct pollfd){.fd = fileno(terminal.keyboard), .events = POLLIN}, 1, 0) > 0;
}

bool terminal_read(struct key_input *input)
{
    wint_t code = 0;
    const int kind = get_wch(&code);
    *input = (struct key_input){.key = code};
    if (kind == KEY_CODE_YES) {
        input->key = code == KEY_MOUSE ? read_mouse(input) : function_key(code);
    } else if (code == '\n') {
        input->key = KEYCODE_ENTER;
    } else if (code == '\b') {
        input->key = KEYCODE_BACKSPACE;
    } else if (!g_unichar_validate(code) || (code == KEYCODE_ESCAPE && skip_sequence())) {
        input->key = KEYCODE_OTHER;
    }
    return kind != ERR;
}

struct area terminal_begin_frame(void)
{
    erase();
    terminal.cursor = (struct area){0};
    return (struct area){.width = COLS, .height = LINES};
}

void terminal_place_cursor(struct area area)
{
    terminal.cursor = area;
}

void terminal_end_frame(void)
{
    const bool is_hidden = area_is_empty(terminal.cursor);
    leaveok(stdscr, is_hidden);
    move(terminal.cursor.y, terminal.cursor.x);
    refresh();
    curs_set(!is_hidden);
}

void terminal_announce(const char *text)
{
    WINDOW *line = subwin(stdscr, 1, COLS, LINES - 1, 0);
    if (!line) {
        return;
    }
    const struct area area = {.y = LINES - 1, .width = COLS, .height = 1};
    draw_fill(area, ROLE_TEXT, ' ');
    draw_text(area_inset(area, 1), ROLE_ACCENT, text);
    touchwin(line);
    wrefresh(line);
    werase(line);
    delwin(line);
    touchline(stdscr, LINES - 1, 1);
}

void terminal_invalidate(void)
{
    clearok(curscr, true);
}

void terminal_suspend(void)
{
    /* Restore the terminal first: the shell takes it as soon as any process of the job stops. */
    give_back();
    kill(0, SIGTSTP);
}
