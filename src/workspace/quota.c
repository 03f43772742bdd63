/* The storage quota. It is checked before a statement, since one that fails later, in a checkpoint,
 * might be the very one that makes room. */
#include "base/clock.h"
#include "workspace/gateway.h"

#define ANSWER_LASTS SECOND /* meanwhile, another duckling of the owner's may fill the quota */

static bool may_add_data(const struct visit *visit)
{
    static const char *const making_room[] = {"DROP", "DELETE", "TRUNCATE", "CHECKPOINT",
                                              "FORCE CHECKPOINT"};
    struct lexer sql = visit->sql;
    for (size_t i = 0; i < COUNT_OF(making_room); i++) {
        if (lexer_accept(&sql, making_room[i]))
            return false;
    }
    return visit->writes;
}

bool guest_check_quota(struct guest *guest, struct error *err)
{
    if (!workspace.has_quota || !may_add_data(&guest->visit))
        return true;
    for (size_t i = 0; i < guest->use_count; i++) {
        struct database *database = guest->uses[i].database;
        int64_t now = clock_steady();
        if (!guest->uses[i].now || !database->may_write || now < database->within_quota_until)
            continue;
        struct message request = message_pack("{s:s}", "source", database->source.text);
        workspace_unlock();
        bool ok = gateway_call("check_quota", request, NULL, err);
        workspace_lock();
        if (!ok)
            return false;
        database->within_quota_until = now + ANSWER_LASTS;
    }
    return true;
}
