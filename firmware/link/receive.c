#include "link/receive.h"
#include "link/commands.h"
#include "link/formation.h"
#include "link/link.h"
#include "link/modes.h"
#include "link/parameters.h"
#include "link/queries.h"
#include "link/setpoints.h"

enum {
    STALL_MS = 500, /* after this silence, an unfinished frame is given up */

    JUNK_RUN = 32, /* the most octets that one search for a start passes over */
    /* Instructions. */
    JUNK_COST = 8,     /* for each octet of such a search */
    HEADER_COST = 240, /* to read a header and look its id up */
    CHECKSUM_COST = 3  /* for each octet of a frame */
};

/* The autopilot sees the link's actions only after the poll, and these costs make that safe. Of the
 * messages that wait for `configured`, TERCEL_INPUT must stay the cheapest. */
enum { COMMAND_COST = 2400, PARAM_SET_COST = 1800, HIL_INPUT_COST = 250 };
_Static_assert(COMMAND_COST - TC_POLL_BUDGET > 0, "a command must have its poll to itself");
_Static_assert(PARAM_SET_COST + HIL_INPUT_COST > TC_POLL_BUDGET,
               "no input may follow a new parameter in one poll, as the settings are then stale");

typedef struct {
    tc_handler handle; /* or NULL, for a message that is ignored */
    int32_t cost;      /* instructions: the most that the handler takes */
} service;

static service service_for(uint32_t id) {
    if (id - TC_MSG_TERCEL_INPUT < TC_INPUT_PARTS) {
        return (service){tc_handle_hil_input, HIL_INPUT_COST};
    }
    switch (id) {
    case TC_MSG_COMMAND_LONG:
        return (service){tc_handle_command_long, COMMAND_COST};
    case TC_MSG_COMMAND_INT:
        return (service){tc_handle_command_int, COMMAND_COST};
    case TC_MSG_PARAM_REQUEST_LIST:
        return (service){tc_handle_parameter_list, 150};
    case TC_MSG_PARAM_REQUEST_READ:
        return (service){tc_handle_parameter_read, 1500};
    case TC_MSG_PARAM_SET:
        return (service){tc_handle_parameter_set, PARAM_SET_COST};
    case TC_MSG_HIL_SENSOR:
        return (service){tc_handle_hil_sensor, 1100};
    case TC_MSG_HIL_GPS:
        return (service){tc_handle_hil_gps, 200};
    case TC_MSG_HIL_STATE_QUATERNION:
        return (service){tc_handle_hil_pose, 1200};
    case TC_MSG_HEARTBEAT:
        return (service){tc_handle_heartbeat, 400};
    case TC_MSG_SET_MODE:
        return (service){tc_handle_set_mode, 1500};
    case TC_MSG_SET_POSITION_TARGET_LOCAL_NED:
        return (service){tc_handle_local_target, 2000};
    case TC_MSG_SET_POSITION_TARGET_GLOBAL_INT:
        return (service){tc_handle_global_target, 2200};
    case TC_MSG_SET_ATTITUDE_TARGET:
        return (service){tc_handle_attitude_target, 1400};
    case TC_MSG_MANUAL_CONTROL:
        return (service){tc_handle_manual_control, 500};
    case TC_MSG_ATT_POS_MOCAP:
        return (service){tc_handle_mocap_pose, 700};
    case TC_MSG_VISION_POSITION_ESTIMATE:
        return (service){tc_handle_vision_pose, 1200};
    case TC_MSG_ODOMETRY:
        return (service){tc_handle_odometry, 1500};
    case TC_MSG_SET_GPS_GLOBAL_ORIGIN:
        return (service){tc_handle_set_origin, 1500};
    case TC_MSG_MISSION_COUNT:
        return (service){tc_handle_mission_count, 800};
    case TC_MSG_MISSION_ACK:
        return (service){tc_handle_mission_ack, 200};
    case TC_MSG_MISSION_CLEAR_ALL:
        return (service){tc_handle_mission_clear, 800};
    case TC_MSG_MISSION_ITEM_INT:
        return (service){tc_handle_mission_item_int, 2200};
    case TC_MSG_MISSION_ITEM:
        return (service){tc_handle_mission_item, 2400};
    case TC_MSG_MISSION_REQUEST_LIST:
        return (service){tc_handle_mission_list, 400};
    case TC_MSG_MISSION_REQUEST:
    case TC_MSG_MISSION_REQUEST_INT:
        return (service){tc_handle_mission_request, 600};
    case TC_MSG_MISSION_SET_CURRENT:
        return (service){tc_handle_mission_seek, 750};
    case TC_MSG_FILE_TRANSFER_PROTOCOL:
        return (service){tc_handle_file_request, 800};
    case TC_MSG_REQUEST_DATA_STREAM:
        return (service){tc_handle_stream_request, 1900};
    case TC_MSG_LOG_REQUEST_LIST:
        return (service){tc_handle_log_list, 400};
    case TC_MSG_LOG_REQUEST_DATA:
        return (service){tc_handle_log_data, 400};
    case TC_MSG_LOG_REQUEST_END:
    case TC_MSG_LOG_ERASE:
        return (service){tc_handle_log_end, 300};
    case TC_MSG_TERCEL_BEACON:
    case TC_MSG_TERCEL_SLOT:
        return (service){tc_handle_formation, 2300};
    case TC_MSG_SETUP_SIGNING:
        return (service){tc_handle_signing_setup, 900};
    case TC_MSG_PING:
        return (service){tc_handle_ping, 400};
    case TC_MSG_TIMESYNC:
        return (service){tc_handle_timesync, 400};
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

typedef enum { CONSUMED, WAITING, OUT_OF_BUDGET } progress;

static void skip_frame(const tc_request *request) {
    request->peer->progress = TC_UNCHECKED;
    tc_channel_skip(request->channel, request->frame.size);
}

/* A board that has restarted during a simulation must not take its commands for real ones. */
static bool is_stray(const tc_request *request) {
    return request->frame.component == TC_HIL_COMPONENT &&
           request->status->hil == TC_TERCEL_HIL_OFF;
}

/* The checksum, the signature and the handler are each charged to the budget separately, so a
 * costly frame may take several polls. A frame that no service wants, such as RADIO_STATUS, needs
 * no signature. */
static progress receive_frame(tc_request *request, tc_budget *budget) {
    tc_channel *channel = request->channel;
    tc_peer *peer = request->peer;
    const tc_frame *frame = &request->frame;
    if (peer->progress == TC_UNCHECKED) {
        if (!tc_budget_spend(budget, HEADER_COST + CHECKSUM_COST * (int32_t)frame->size)) {
            return OUT_OF_BUDGET;
        }
        const tc_frame_status status = tc_frame_verify(frame, tc_channel_peek(channel, frame->size),
                                                       frame->size, &tc_tercel_dialect);
        if (status != TC_FRAME_FOUND) {
            request->link->corrupt_frames += status == TC_FRAME_CORRUPT;
            tc_channel_skip(channel, 1);
            return CONSUMED;
        }
        peer->progress = TC_CHECKSUM_OK;
    }
    const service handler = service_for(frame->id);
    const tc_octet *octets = channel->received + channel->read_at;
    if (request->link->signing.keyed && peer->progress == TC_CHECKSUM_OK &&
        handler.handle != NULL) {
        const tc_admission admission = tc_signing_admit(request, octets, budget);
        if (admission == TC_UNDECIDED) {
            return OUT_OF_BUDGET;
        }
        if (admission == TC_REFUSED) {
            skip_frame(request);
            return CONSUMED;
        }
        peer->progress = TC_SIGNATURE_OK;
    }
    if (!tc_budget_spend(budget, handler.cost)) {
        return OUT_OF_BUDGET;
    }
    request->payload = (tc_payload){octets + frame->header, frame->length};
    if (handler.handle != NULL && !is_stray(request) && !handler.handle(request)) {
        return WAITING;
    }
    const tc_hil *hil = &request->link->hil;
    if (hil->tick_due || hil->answer_due) {
        budget->left = 0; /* whatever follows a HIL input waits until that is flown and answered */
    }
    skip_frame(request);
    return CONSUMED;
}

static progress receive_next(tc_request *request, tc_budget *budget, size_t unread, bool stalled) {
    tc_channel *channel = request->channel;
    const tc_octet *octets = tc_channel_peek(channel, TC_HEADER_V2);
    tc_frame_status status = tc_frame_header(&request->frame, octets, unread);
    if (status == TC_FRAME_FOUND) {
        if (unread >= request->frame.size) {
            return receive_frame(request, budget);
        }
        /* With too few octets this tells only whether the id is known, and so worth the wait. */
        status = tc_frame_verify(&request->frame, octets, unread, &tc_tercel_dialect);
    }
    if (status == TC_FRAME_SHORT && !stalled) {
        budget->left -= HEADER_COST;
        return WAITING;
    }
    if (!tc_budget_spend(budget, HEADER_COST + JUNK_COST * JUNK_RUN)) {
        return OUT_OF_BUDGET;
    }
    skip_junk(channel, unread);
    return CONSUMED;
}

bool tc_receive(tc_request *request, tc_budget *budget) {
    tc_channel *channel = request->channel;
    const bool stalled = request->status->milliseconds - request->peer->received_at >= STALL_MS;
    progress last = CONSUMED;
    while (last == CONSUMED && tc_channel_unread(channel) != 0U) {
        /* Even finding out that the next piece of work does not fit takes a header's time. */
        last = budget->left >= HEADER_COST
                   ? receive_next(request, budget, tc_channel_unread(channel), stalled)
                   : OUT_OF_BUDGET;
    }
    return last != OUT_OF_BUDGET;
}
