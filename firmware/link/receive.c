#include "link/receive.h"
#include "link/autopilot.h"
#include "link/commands.h"
#include "link/formation.h"
#include "link/modes.h"
#include "link/parameters.h"
#include "link/queries.h"

enum {
    STALL_MS = 500, /* after this silence, an unfinished frame is given up */
    WARNING_MS = 5000,
    JUNK_COST = 8, /* per octet */
    JUNK_RUN = 32,
    HEADER_COST = 240,
    OCTET_COST = 3
};

typedef struct {
    bool (*handle)(const tc_request *); /* false: offer the frame again at the next poll */
    int32_t cost;
} service;

static service service_for(uint32_t id) {
    if (id - TC_MSG_TERCEL_INPUT < TC_INPUT_PARTS) {
        return (service){tc_hil_take_input, 250};
    }
    switch (id) {
    case TC_MSG_COMMAND_LONG:
        return (service){tc_take_command_long, 2400};
    case TC_MSG_COMMAND_INT:
        return (service){tc_take_command_int, 2400};
    case TC_MSG_PARAM_REQUEST_LIST:
        return (service){tc_take_parameter_list, 150};
    case TC_MSG_PARAM_REQUEST_READ:
        return (service){tc_take_parameter_read, 1500};
    case TC_MSG_PARAM_SET:
        return (service){tc_take_parameter_set, 1800};
    case TC_MSG_HIL_SENSOR:
        return (service){tc_take_hil_sensor, 1100};
    case TC_MSG_HIL_GPS:
        return (service){tc_take_hil_gps, 200};
    case TC_MSG_HIL_STATE_QUATERNION:
        return (service){tc_take_hil_pose, 1200};
    case TC_MSG_HEARTBEAT:
        return (service){tc_take_heartbeat, 300};
    case TC_MSG_SET_MODE:
        return (service){tc_take_set_mode, 1500};
    case TC_MSG_SET_POSITION_TARGET_LOCAL_NED:
        return (service){tc_take_local_target, 2000};
    case TC_MSG_SET_POSITION_TARGET_GLOBAL_INT:
        return (service){tc_take_global_target, 2200};
    case TC_MSG_SET_ATTITUDE_TARGET:
        return (service){tc_take_attitude_target, 1400};
    case TC_MSG_MANUAL_CONTROL:
        return (service){tc_take_manual_control, 500};
    case TC_MSG_ATT_POS_MOCAP:
        return (service){tc_take_mocap_pose, 700};
    case TC_MSG_VISION_POSITION_ESTIMATE:
        return (service){tc_take_vision_pose, 1200};
    case TC_MSG_MISSION_COUNT:
        return (service){tc_take_mission_count, 800};
    case TC_MSG_MISSION_ACK:
        return (service){tc_take_mission_ack, 200};
    case TC_MSG_MISSION_CLEAR_ALL:
        return (service){tc_take_mission_clear, 800};
    case TC_MSG_MISSION_ITEM_INT:
        return (service){tc_take_mission_item_int, 1800};
    case TC_MSG_MISSION_ITEM:
        return (service){tc_take_mission_item, 2000};
    case TC_MSG_MISSION_REQUEST_LIST:
        return (service){tc_take_mission_list, 400};
    case TC_MSG_MISSION_REQUEST:
    case TC_MSG_MISSION_REQUEST_INT:
        return (service){tc_take_mission_request, 600};
    case TC_MSG_MISSION_SET_CURRENT:
        return (service){tc_take_mission_seek, 750};
    case TC_MSG_FILE_TRANSFER_PROTOCOL:
        return (service){tc_take_file_request, 800};
    case TC_MSG_REQUEST_DATA_STREAM:
        return (service){tc_take_stream_request, 1500};
    case TC_MSG_LOG_REQUEST_LIST:
        return (service){tc_take_log_request, 400};
    case TC_MSG_TERCEL_BEACON:
    case TC_MSG_TERCEL_SLOT:
        return (service){tc_take_formation, 1500};
    case TC_MSG_SETUP_SIGNING:
        return (service){tc_take_signing_setup, 900};
    case TC_MSG_PING:
        return (service){tc_take_ping, 400};
    case TC_MSG_TIMESYNC:
        return (service){tc_take_timesync, 400};
    default:
        return (service){NULL, 0};
    }
}

static void skip_junk(tc_channel *channel, size_t unread) {
    const size_t to_end = TC_RECEIVE_SIZE - channel->read_at;
    const size_t limit = (size_t)tc_min(tc_min((int32_t)unread, (int32_t)to_end), JUNK_RUN);
    const tc_octet *octets = channel->received + channel->read_at;
    size_t count = 1;
    while (count < limit && !tc_starts_frame(octets[count])) {
        count++;
    }
    tc_channel_skip(channel, count);
}

typedef enum { MOVED_ON, WAITING, OUT_OF_BUDGET } progress;

static void skip_frame(const tc_request *request) {
    request->peer->progress = TC_UNCHECKED;
    tc_channel_skip(request->channel, request->frame.size);
}

/* Checking a frame, judging its signature and acting on it are paid for apart, so a dear one may
 * take several polls. A frame that no service wants, such as RADIO_STATUS, needs no signature. */
static progress take_frame(tc_request *request, tc_budget *budget) {
    tc_channel *channel = request->channel;
    tc_peer *peer = request->peer;
    const tc_frame *frame = &request->frame;
    if (peer->progress == TC_UNCHECKED) {
        if (!tc_pay(budget, HEADER_COST + OCTET_COST * (int32_t)frame->size)) {
            return OUT_OF_BUDGET;
        }
        const tc_frame_status status = tc_frame_verify(frame, tc_channel_peek(channel, frame->size),
                                                       frame->size, &tc_tercel_dialect);
        if (status != TC_FRAME_FOUND) {
            request->autopilot->corrupt_frames += status == TC_FRAME_CORRUPT;
            tc_channel_skip(channel, 1);
            return MOVED_ON;
        }
        peer->progress = TC_SOUND;
    }
    const service taker = service_for(frame->id);
    const tc_octet *octets = channel->received + channel->read_at;
    if (request->autopilot->signing.keyed && peer->progress == TC_SOUND && taker.handle != NULL) {
        const tc_admission admission = tc_signing_admit(request, octets, budget);
        if (admission == TC_UNDECIDED) {
            return OUT_OF_BUDGET;
        }
        if (admission == TC_REFUSED) {
            skip_frame(request);
            return MOVED_ON;
        }
        peer->progress = TC_AUTHENTIC;
    }
    if (!tc_pay(budget, taker.cost)) {
        return OUT_OF_BUDGET;
    }
    request->payload = (tc_payload){octets + frame->header, frame->length};
    if (taker.handle != NULL && !taker.handle(request)) {
        return WAITING;
    }
    const tc_hil *hil = &request->autopilot->simulation;
    if (hil->tick_due || hil->answer_due) {
        budget->left = 0; /* what follows an input must wait for its tick and answer */
    }
    skip_frame(request);
    return MOVED_ON;
}

static progress take_next(tc_request *request, tc_budget *budget, size_t unread, bool stalled) {
    tc_channel *channel = request->channel;
    const tc_octet *octets = tc_channel_peek(channel, TC_HEADER_V2);
    tc_frame_status status = tc_frame_header(&request->frame, octets, unread);
    if (status == TC_FRAME_FOUND) {
        if (unread >= request->frame.size) {
            return take_frame(request, budget);
        }
        /* With too few octets this tells only whether the id is known, and so worth the wait. */
        status = tc_frame_verify(&request->frame, octets, unread, &tc_tercel_dialect);
    }
    if (status == TC_FRAME_SHORT && !stalled) {
        budget->left -= HEADER_COST;
        return WAITING;
    }
    if (!tc_pay(budget, HEADER_COST + JUNK_COST * JUNK_RUN)) {
        return OUT_OF_BUDGET;
    }
    skip_junk(channel, unread);
    return MOVED_ON;
}

static void check_afresh(tc_peer *peer) {
    peer->progress = TC_UNCHECKED;
    tc_sha256_restart(&peer->signer.incoming);
}

void tc_autopilot_note_stall(tc_autopilot *autopilot) {
    for (int index = 0; index < TC_CHANNEL_COUNT; index++) {
        check_afresh(&autopilot->peers[index]);
    }
}

static void note_overflow(tc_autopilot *autopilot) {
    if (autopilot->overflows++ == 0U ||
        autopilot->milliseconds - autopilot->overflow_told_at >= WARNING_MS) {
        autopilot->overflow_told_at = autopilot->milliseconds;
        tc_autopilot_announce(autopilot, TC_MAV_SEVERITY_WARNING,
                              "Frames dropped: they come too fast");
    }
}

void tc_receive_keep_up(tc_autopilot *autopilot) {
    for (int index = 0; index < TC_CHANNEL_COUNT; index++) {
        tc_channel *channel = &autopilot->channels[index];
        tc_peer *peer = &autopilot->peers[index];
        if (peer->heard_up_to != channel->write_at) {
            peer->heard_up_to = channel->write_at;
            peer->heard_at = autopilot->milliseconds;
            if (tc_channel_shed(channel)) {
                note_overflow(autopilot);
                check_afresh(peer);
            }
        }
    }
}

bool tc_receive(tc_request *request, tc_budget *budget) {
    tc_channel *channel = request->channel;
    const bool stalled = request->autopilot->milliseconds - request->peer->heard_at >= STALL_MS;
    progress last = MOVED_ON;
    while (last == MOVED_ON && tc_channel_unread(channel) != 0U) {
        last = budget->left > 0 ? take_next(request, budget, tc_channel_unread(channel), stalled)
                                : OUT_OF_BUDGET;
    }
    return last != OUT_OF_BUDGET;
}
