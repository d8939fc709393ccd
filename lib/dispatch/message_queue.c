#include "dispatch/message_queue.h"

#include <errno.h>
#include <sys/socket.h>

enum { PIECE = 1 << 16 };

char *message_queue_room(struct message_queue *queue, size_t length)
{
    if (queue->taken >= message_queue_waiting(queue)) {
        bytes_drop(&queue->bytes, queue->taken);
        queue->taken = 0;
    }
    return bytes_room(&queue->bytes, length);
}

void message_queue_put(struct message_queue *queue, struct message message, const char *texts)
{
    message_queue_room(queue, sizeof message + message.text_bytes);
    bytes_add(&queue->bytes, &message, sizeof message);
    bytes_add(&queue->bytes, texts, texts ? message.text_bytes : 0);
}

bool message_queue_take(struct message_queue *queue, struct message *message, const char **texts)
{
    if (message_queue_waiting(queue) < sizeof *message)
        return false;
    memcpy(message, queue->bytes.at + queue->taken, sizeof *message);
    if (message_queue_waiting(queue) < sizeof *message + message->text_bytes)
        return false;
    *texts = message->text_bytes ? queue->bytes.at + queue->taken + sizeof *message : "";
    queue->taken += sizeof *message + message->text_bytes;
    return true;
}

bool message_queue_read(struct message_queue *queue, int socket)
{
    char *room = message_queue_room(queue, PIECE);
    ssize_t length = room ? recv(socket, room, PIECE, MSG_DONTWAIT) : 0;
    queue->bytes.length += length > 0 ? (size_t)length : 0;
    return length > 0 || (length < 0 && (errno == EAGAIN || errno == EINTR));
}

bool message_queue_write(struct message_queue *queue, int socket)
{
    ssize_t length = message_queue_waiting(queue)
                         ? send(socket, queue->bytes.at + queue->taken,
                                message_queue_waiting(queue), MSG_DONTWAIT | MSG_NOSIGNAL)
                         : 0;
    queue->taken += length > 0 ? (size_t)length : 0;
    return !queue->bytes.failed && (length >= 0 || errno == EAGAIN || errno == EINTR);
}
