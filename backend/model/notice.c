#include "backend/model/notice.h"

struct notice *notice_new(enum notice_code code, const char *reason, char *text)
{
    struct notice *notice = g_new(struct notice, 1);
    *notice = (struct notice){.code = code, .reason = g_strdup(reason ? reason : text)};
    notice->text = text;
    return notice;
}

void notice_free(struct notice *notice)
{
    if (notice) {
        g_free(notice->text);
        g_free(notice->reason);
        g_free(notice);
    }
}
