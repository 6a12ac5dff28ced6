#include "link/formation.h"
#include "link/link.h"
#include "link/submit.h"

enum { BEACON_WORDS = TC_LENGTH_TERCEL_BEACON / 4 };
enum { LEADER_SYSTEM_ID = 255 }; /* a ground station's, since system 0 may not send */

/* Each message is generated from its record, so the two have the same words in the same order. */
typedef union {
    tc_beacon beacon;
    tc_slot slot;
    tc_msg_tercel_beacon beacon_message;
    tc_msg_tercel_slot slot_message;
    int32_t words[BEACON_WORDS];
} formation_words;

static void unpack(tc_command *command, uint32_t id, tc_payload payload) {
    formation_words message;
    *command = (tc_command){.kind = TC_COMMAND_BEACON, .with.beacon = {0}};
    if (id == TC_MSG_TERCEL_BEACON) {
        tc_unpack_tercel_beacon(&message.beacon_message, payload);
        command->with.beacon = message.beacon;
    } else {
        tc_unpack_tercel_slot(&message.slot_message, payload);
        command->kind = TC_COMMAND_SLOT;
        command->with.slot = message.slot;
    }
}

static void pack(tc_octet *payload, const tc_beacon *beacon) {
    const formation_words message = {.beacon = *beacon};
    for (size_t word = 0; word < BEACON_WORDS; word++) {
        tc_put32(payload + 4U * word, (uint32_t)message.words[word]);
    }
}

bool tc_handle_formation(const tc_request *request) {
    if (tc_formation_is_on(&request->flight->formation)) {
        tc_command command;
        unpack(&command, request->frame.id, request->payload);
        tc_submit(request, "Formation", &command);
    }
    return true;
}

void tc_formation_broadcast(tc_link *link) {
    const tc_formation *formation = &link->flight->formation;
    tc_channel *channel = link->status->hil != TC_TERCEL_HIL_OFF
                              ? link->hil.channel
                              : &link->channels[formation->port % TC_CHANNEL_COUNT];
    tc_octet *payload = tc_channel_reserve(channel, TC_LENGTH_TERCEL_BEACON);
    if (payload != NULL && channel->octets_per_second != 0U) {
        pack(payload, &formation->member.beacon);
        tc_channel_commit(channel, TC_LENGTH_TERCEL_BEACON, TC_ROW_TERCEL_BEACON);
    }
}

void tc_member_write(const tc_member *member, tc_packet *packet) {
    packet->size = 0;
    if (member->beacon_is_due != 0) {
        const int32_t number = member->network.member;
        tc_sender sender = {(uint16_t)member->beacon_count,
                            (uint16_t)(number == TC_LEADER ? LEADER_SYSTEM_ID : number),
                            TC_COMPONENT_AUTOPILOT, false};
        pack(packet->octets + TC_HEADER_V2, &member->beacon);
        packet->size = (uint32_t)tc_frame_finalize(packet->octets, TC_LENGTH_TERCEL_BEACON,
                                                   TC_ROW_TERCEL_BEACON, &sender);
    }
}

void tc_member_read(tc_member *member, const tc_packet *packet) {
    static const uint32_t rows[] = {TC_ROW_TERCEL_BEACON, TC_ROW_TERCEL_SLOT};
    const tc_dialect dialect = {rows, 2};
    tc_frame frame;
    if (packet->size > TC_PACKET_OCTETS ||
        tc_frame_header(&frame, packet->octets, (size_t)packet->size) != TC_FRAME_FOUND ||
        tc_frame_verify(&frame, packet->octets, (size_t)packet->size, &dialect) != TC_FRAME_FOUND) {
        return;
    }
    tc_command command;
    unpack(&command, frame.id, (tc_payload){packet->octets + frame.header, frame.length});
    tc_formation_receive(member, &command);
}
