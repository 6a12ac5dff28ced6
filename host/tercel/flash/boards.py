"""Which of Tercel's boards have a bootloader, and how to name one by what it reports."""

from tercel.core.boards import BOARDS

FLASHABLE = {board.board_id: board for board in BOARDS.values() if board.board_id is not None}


def describe_board(board_id: int) -> str:
    if board_id not in FLASHABLE:
        return f"board id {board_id}"
    return f"{FLASHABLE[board_id].name} (board id {board_id}: {FLASHABLE[board_id].title})"
