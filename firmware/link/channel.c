#include "link/channel.h"

/* DMA must not reach a frame between its checksum and its use. The margin is 1.7 ms at 3 Mbaud. */
enum { UNREAD_MAX = TC_RECEIVE_SIZE - 512 };

size_t tc_channel_receive_room(const tc_channel *channel) {
    const size_t unread = tc_channel_unread(channel);
    return unread < UNREAD_MAX ? UNREAD_MAX - unread : 0U;
}

size_t tc_channel_receive(tc_channel *channel, const tc_octet *octets, size_t count) {
    const size_t room = tc_channel_receive_room(channel);
    const size_t taken = count < room ? count : room;
    const size_t to_end = TC_RECEIVE_SIZE - channel->write_at;
    const size_t first = taken < to_end ? taken : to_end;
    tc_copy_octets(channel->received + channel->write_at, octets, first);
    tc_copy_octets(channel->received, octets + first, taken - first);
    channel->write_at = (channel->write_at + taken) % TC_RECEIVE_SIZE;
    return taken;
}

bool tc_channel_drop_oldest(tc_channel *channel) {
    const size_t unread = tc_channel_unread(channel);
    if (unread > UNREAD_MAX) {
        tc_channel_skip(channel, unread - TC_RECEIVE_SIZE / 2);
    }
    return unread > UNREAD_MAX;
}

const tc_octet *tc_channel_peek(tc_channel *channel, size_t count) {
    const size_t end = channel->read_at + count;
    if (end > TC_RECEIVE_SIZE) {
        tc_copy_octets(channel->received + TC_RECEIVE_SIZE, channel->received,
                       end - TC_RECEIVE_SIZE);
    }
    return channel->received + channel->read_at;
}

size_t tc_channel_pending(const tc_channel *channel, const tc_octet **octets) {
    *octets = channel->sending + channel->send_from;
    const size_t run =
        (channel->wrap_at != 0U ? channel->wrap_at : channel->send_to) - channel->send_from;
    const size_t ready = tc_channel_queued(channel) - channel->held;
    return run < ready ? run : ready;
}

void tc_channel_sent(tc_channel *channel, size_t count) {
    channel->send_from += count;
    if (channel->send_from == channel->wrap_at) {
        channel->send_from = channel->wrap_at = 0;
    }
    /* Starting afresh keeps a reply in one run, and so in one DMA transfer. */
    if (tc_channel_queued(channel) == 0U) {
        channel->send_from = channel->send_to = 0;
    }
}

void tc_channel_commit(tc_channel *channel, size_t length, uint32_t row) {
    tc_octet *frame = channel->sending + channel->send_to;
    size_t size = tc_frame_finalize(frame, length, row, &channel->sender);
    /* Frames leave in order, so an unsigned one also waits behind any that is held. */
    if (channel->sender.signs || channel->held != 0U) {
        size += tc_channel_overhead(channel) - TC_FRAME_OVERHEAD;
        if (channel->held == 0U) {
            channel->held_from = channel->send_to;
        }
        channel->held += size;
    }
    channel->send_to += size;
    if (channel->send_to >= TC_SEND_SIZE) {
        channel->wrap_at = channel->send_to;
        channel->send_to = 0;
    }
}

void tc_channel_release(tc_channel *channel, size_t size) {
    channel->held -= size;
    channel->held_from = channel->held_from + size < TC_SEND_SIZE ? channel->held_from + size : 0U;
}
