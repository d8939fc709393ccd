#include "dispatch/mailbox.h"

#include <errno.h>
#include <sys/socket.h>

enum { PIECE = 1 << 16 };

char *mailbox_room(struct mailbox *box, size_t length)
{
    if (box->taken >= mailbox_waiting(box)) {
        bytes_drop(&box->bytes, box->taken);
        box->taken = 0;
    }
    return bytes_room(&box->bytes, length);
}

void mailbox_put(struct mailbox *box, struct message message, const char *texts)
{
    mailbox_room(box, sizeof message + message.text_bytes);
    bytes_add(&box->bytes, &message, sizeof message);
    bytes_add(&box->bytes, texts, texts ? message.text_bytes : 0);
}

bool mailbox_take(struct mailbox *box, struct message *message, const char **texts)
{
    if (mailbox_waiting(box) < sizeof *message)
        return false;
    memcpy(message, box->bytes.at + box->taken, sizeof *message);
    if (mailbox_waiting(box) < sizeof *message + message->text_bytes)
        return false;
    *texts = message->text_bytes ? box->bytes.at + box->taken + sizeof *message : "";
    box->taken += sizeof *message + message->text_bytes;
    return true;
}

bool mailbox_read(struct mailbox *box, int socket)
{
    char *room = mailbox_room(box, PIECE);
    ssize_t length = room ? recv(socket, room, PIECE, MSG_DONTWAIT) : 0;
    box->bytes.length += length > 0 ? (size_t)length : 0;
    return length > 0 || (length < 0 && (errno == EAGAIN || errno == EINTR));
}

bool mailbox_write(struct mailbox *box, int socket)
{
    ssize_t length = mailbox_waiting(box) ? send(socket, box->bytes.at + box->taken,
                                                 mailbox_waiting(box), MSG_DONTWAIT | MSG_NOSIGNAL)
                                          : 0;
    box->taken += length > 0 ? (size_t)length : 0;
    return !box->bytes.failed && (length >= 0 || errno == EAGAIN || errno == EINTR);
}
