#include "dispatch/crew.h"

#include <math.h>
#include <stdlib.h>

/* MPI has no descriptor to wait on, and its own waits keep a core busy. */
#define PROBE_SECONDS 0.002

bool crew_open(struct crew *crew, const struct ranks *ranks, struct warden *warden,
               struct diag *diag)
{
    *crew =
        (struct crew){ranks, warden, .posts = calloc((size_t)ranks->count, sizeof *crew->posts)};
    return crew->posts || fail_memory(diag);
}

void crew_order(struct crew *crew, int rank, struct message order, const char *texts)
{
    mailbox_put(&crew->posts[rank].staged, order, texts);
}

static void send_over_mpi(struct mailbox *box, int rank)
{
    if (mailbox_waiting(box))
        ranks_send(rank, box->bytes.at + box->taken, mailbox_waiting(box));
    box->taken = box->bytes.length;
}

static void receive_over_mpi(struct mailbox *box, int rank, size_t length)
{
    char *room = mailbox_room(box, length);
    if (!room)
        return;
    ranks_receive_from(rank, room, length);
    box->bytes.length += length;
}

void crew_send(struct crew *crew)
{
    for (int rank = 1; rank < crew->ranks->count; rank++)
        send_over_mpi(&crew->posts[rank].staged, rank);
    struct message order;
    for (const char *texts; mailbox_take(&crew->posts->staged, &order, &texts);)
        mailbox_put(&crew->unsent, order, texts);
    mailbox_write(&crew->unsent, crew->warden->socket);
}

/* Waits on sources[0] for the warden, and moves what can be moved. False once it is gone. */
static bool exchange(int socket, struct mailbox *in, struct mailbox *out, struct pollfd *sources,
                     size_t count, double seconds)
{
    sources[0] = (struct pollfd){socket, (short)(POLLIN | (mailbox_waiting(out) ? POLLOUT : 0)), 0};
    struct timespec limit = {(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)};
    if (ppoll(sources, count, &limit, NULL) <= 0 || !sources[0].revents)
        return true;
    mailbox_write(out, socket);
    return mailbox_read(in, socket);
}

void crew_wait(struct crew *crew, struct pollfd *sources, size_t count, double seconds)
{
    struct post *own = crew->posts;
    seconds = fmax(0, crew->ranks->count > 1 ? fmin(seconds, PROBE_SECONDS) : seconds);
    if (!exchange(own->gone ? -1 : crew->warden->socket, &own->in, &crew->unsent, sources, count,
                  seconds)) {
        own->in = (struct mailbox){{own->in.bytes.at, 0, own->in.bytes.capacity, false}, 0};
        mailbox_put(&own->in, (struct message){.kind = NEWS_GONE}, NULL);
    }
    size_t length;
    for (int rank; crew->ranks->count > 1 && (rank = ranks_probe(&length)) >= 0;)
        receive_over_mpi(&crew->posts[rank].in, rank, length);
}

int crew_take(struct crew *crew, struct message *news, const char **texts)
{
    for (int rank = 0; rank < crew->ranks->count; rank++)
        if (mailbox_take(&crew->posts[rank].in, news, texts)) {
            crew->posts[rank].gone |= news->kind == NEWS_GONE;
            return rank;
        }
    return -1;
}

void crew_dismiss(struct crew *crew)
{
    for (int rank = 0; !crew->dismissed && rank < crew->ranks->count; rank++) {
        crew->posts[rank].staged.taken = crew->posts[rank].staged.bytes.length;
        crew_order(crew, rank, (struct message){.kind = ORDER_QUIT}, NULL);
    }
    crew->dismissed = true;
    crew_send(crew);
}

void crew_close(struct crew *crew)
{
    if (!crew->posts)
        return;
    crew_dismiss(crew);
    struct message news;
    const char *texts;
    for (int rank = 0; rank < crew->ranks->count; rank++)
        while (!crew->posts[rank].gone)
            if (crew_take(crew, &news, &texts) < 0)
                crew_wait(crew, &(struct pollfd){0}, 1, 1);
    for (struct post *post = crew->posts; post < crew->posts + crew->ranks->count; post++) {
        free(post->in.bytes.at);
        free(post->staged.bytes.at);
    }
    free(crew->unsent.bytes.at);
    free(crew->posts);
}

void crew_relay(struct warden *warden)
{
    struct mailbox orders = {0}, unsent = {0}, news = {0}, whole_news = {0};
    struct message message;
    const char *texts;
    size_t length;
    for (bool told_to_quit = false, alive = true; alive || !told_to_quit;) {
        while (ranks_probe(&length) >= 0)
            receive_over_mpi(&orders, 0, length);
        while (mailbox_take(&orders, &message, &texts)) {
            told_to_quit |= message.kind == ORDER_QUIT;
            mailbox_put(&unsent, message, texts);
        }
        bool lost = !exchange(alive ? warden->socket : -1, &news, &unsent, &(struct pollfd){0}, 1,
                              PROBE_SECONDS);
        while (mailbox_take(&news, &message, &texts))
            mailbox_put(&whole_news, message, texts);
        if (lost)
            mailbox_put(&whole_news, (struct message){.kind = NEWS_GONE}, NULL);
        alive &= !lost;
        send_over_mpi(&whole_news, 0);
    }
    free(orders.bytes.at);
    free(unsent.bytes.at);
    free(news.bytes.at);
    free(whole_news.bytes.at);
}
