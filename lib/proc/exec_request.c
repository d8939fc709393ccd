#include "proc/exec_request.h"

#include "base/texts.h"

#include <errno.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* A packet must fit the socket's buffer, and a job's variables need not. */
enum { PIECE = 1 << 14 };

/* The first packet: the length of the texts, with the descriptor. */
struct first_packet {
    size_t length;
    struct iovec content;
    struct msghdr packet;
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static void make_first_packet(struct first_packet *first, size_t length)
{
    *first = (struct first_packet){.length = length,
                                   .content = {&first->length, sizeof first->length},
                                   .packet = {.msg_iov = &first->content,
                                              .msg_iovlen = 1,
                                              .msg_control = first->control,
                                              .msg_controllen = sizeof first->control}};
}

bool exec_request_send(int socket, struct exec_request exec_request)
{
    struct first_packet first;
    make_first_packet(&first, exec_request.length);
    struct cmsghdr *rights = CMSG_FIRSTHDR(&first.packet);
    rights->cmsg_len = CMSG_LEN(sizeof(int));
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(rights), &exec_request.output, sizeof(int));
    bool sent = TEMP_FAILURE_RETRY(sendmsg(socket, &first.packet, MSG_NOSIGNAL)) > 0;
    for (size_t at = 0; sent && at < exec_request.length; at += PIECE) {
        size_t piece = exec_request.length - at < PIECE ? exec_request.length - at : PIECE;
        sent = TEMP_FAILURE_RETRY(send(socket, exec_request.texts + at, piece, MSG_NOSIGNAL)) > 0;
    }
    return sent;
}

static char *receive_texts(int socket, size_t length)
{
    char *texts = calloc(length + 1, 1);
    for (size_t at = 0; texts && at < length; at += PIECE)
        if (TEMP_FAILURE_RETRY(recv(socket, texts + at, length - at, 0)) <= 0) {
            free(texts);
            return NULL;
        }
    return texts;
}

static const char **list_texts(const char *first, const char *end)
{
    size_t count = 0;
    for (const char *at = first; at < end; at = next_text(at))
        count++;
    const char **list = calloc(count + 1, sizeof *list);
    for (size_t i = 0; list && i < count; i++, first = next_text(first))
        list[i] = first;
    return list;
}

bool exec_request_receive(int socket, struct child_spec *spec)
{
    struct first_packet first;
    make_first_packet(&first, 0);
    *spec = (struct child_spec){0};
    if (TEMP_FAILURE_RETRY(recvmsg(socket, &first.packet, MSG_CMSG_CLOEXEC)) <= 0)
        return false;
    const struct cmsghdr *rights = CMSG_FIRSTHDR(&first.packet);
    if (!rights)
        return false;
    memcpy(&spec->output, CMSG_DATA(rights), sizeof(int));
    spec->directory = receive_texts(socket, first.length);
    if (spec->directory) {
        spec->command = next_text(spec->directory);
        spec->variables = list_texts(next_text(spec->command), spec->directory + first.length);
    }
    if (spec->variables)
        return true;
    exec_request_free(spec);
    return false;
}

void exec_request_free(struct child_spec *spec)
{
    close(spec->output);
    free((void *)spec->directory);
    free((void *)spec->variables);
}
