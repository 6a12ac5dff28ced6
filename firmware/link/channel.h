/* The octets of one MAVLink port. The board fills `received` and drains `sending`, by DMA or by
 * hand, from the same thread that calls the autopilot. */
#ifndef TC_LINK_CHANNEL_H
#define TC_LINK_CHANNEL_H

#include "link/frame.h"

enum { TC_RECEIVE_SIZE = 2048, TC_SEND_SIZE = 1024 };

typedef struct {
    /* Set by the board: what the port can carry (baud / 10), or 0 while it is not in use. */
    uint32_t octets_per_second;
    bool trusted; /* set by the board for a port that only a cable reaches (link/signing.h) */

    /* A ring of TC_RECEIVE_SIZE. A frame that wraps is made whole in the spare room after it. */
    tc_octet received[TC_RECEIVE_SIZE + TC_FRAME_MAX];
    size_t write_at; /* where the next octet will land; a board with circular DMA sets it */
    size_t read_at;  /* the oldest unread octet */

    /* A ring in which no frame wraps, so that each can be built in place and sent by DMA. The frame
     * that passes TC_SEND_SIZE runs on into the spare room, and the next one starts at 0. */
    tc_octet sending[TC_SEND_SIZE + TC_FRAME_MAX];
    size_t send_from; /* the oldest octet that is not yet sent */
    size_t send_to;   /* where the next frame will be built */
    size_t wrap_at;   /* the end of the octets before the wrap, or 0 if the queue has not wrapped */
    size_t held_from; /* the oldest frame that waits for its signature */
    size_t held;      /* octets from there on, which the board must not send yet */
    tc_sender sender;
} tc_channel;

/* For a port without circular DMA: takes as many octets as there is room for, and says how many. */
size_t tc_channel_receive(tc_channel *channel, const tc_octet *octets, size_t count);
size_t tc_channel_receive_room(const tc_channel *channel);

/* Points to the next run of octets to send and returns its length. They stay in place until
 * tc_channel_sent() releases them. */
size_t tc_channel_pending(const tc_channel *channel, const tc_octet **octets);
void tc_channel_sent(tc_channel *channel, size_t count);

/* The rest is for the link itself. */

TC_INLINE size_t tc_channel_unread(const tc_channel *channel) {
    return (channel->write_at - channel->read_at) % TC_RECEIVE_SIZE;
}

TC_INLINE void tc_channel_skip(tc_channel *channel, size_t count) {
    channel->read_at = (channel->read_at + count) % TC_RECEIVE_SIZE;
}

/* Drops the oldest octets if DMA is about to overwrite them, and returns true if it did. */
bool tc_channel_drop_oldest(tc_channel *channel);

/* The next `count` unread octets, at most TC_FRAME_MAX, in one piece. */
const tc_octet *tc_channel_peek(tc_channel *channel, size_t count);

TC_INLINE size_t tc_channel_queued(const tc_channel *channel) {
    return channel->wrap_at + channel->send_to - channel->send_from;
}

/* The octets that a frame has besides its payload. */
TC_INLINE size_t tc_channel_overhead(const tc_channel *channel) {
    return TC_FRAME_OVERHEAD + (channel->sender.signs ? TC_SIGNATURE_SIZE : 0U);
}

/* Where to write a payload of `length` octets, or NULL if the queue is too full. */
TC_INLINE tc_octet *tc_channel_reserve(tc_channel *channel, size_t length) {
    const bool fits =
        tc_channel_queued(channel) + length + tc_channel_overhead(channel) <= TC_SEND_SIZE;
    return fits ? channel->sending + channel->send_to + TC_HEADER_V2 : NULL;
}

/* Frames and queues the reserved payload. `row` is the message's id << 8 | CRC extra. */
void tc_channel_commit(tc_channel *channel, size_t length, uint32_t row);

/* Lets the board send the oldest held frame, of `size` octets, now that it is signed. */
void tc_channel_release(tc_channel *channel, size_t size);

#endif
