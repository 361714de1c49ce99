"""Delivers the user's steering instructions (runs steer) to builders."""

load("format.star", "format_section", "join_paragraphs")

CONTINUE = "Go on with the task, from the files as they are."

def new_instruction_reader():
    """Returns a function that reads the inbox, and returns all of the run's instructions so far.

    inbox() returns each instruction only once, so parallel builders must share one reader.
    An empty instruction only interrupts a build, and is omitted.
    """
    instructions, state = [], {"active_reads": 0}

    def read_instructions():
        state["active_reads"] += 1
        instructions.extend([text for text in inbox() if text.strip()])
        state["active_reads"] -= 1
        while state["active_reads"]:  # a concurrent read may have taken an instruction that it has not added yet
            sleep(0.01)
        return list(instructions)

    return read_instructions

def run_steered_build(build, prompt, read_instructions, delivered):
    """Calls build(prompt), and again after each interrupt or new instruction. Returns the last reply.

    delivered lists the instructions that this builder has received. New ones are added to it, and to the prompt.
    """
    pending = read_instructions()[len(delivered):]
    while True:
        delivered.extend(pending)
        reply = build(join_paragraphs([prompt] + [format_section("A further instruction from the user who set the task", text) for text in pending]))
        if not reply and reply.error.kind != "interrupted":
            return reply
        prompt, pending = CONTINUE, read_instructions()[len(delivered):]
        if reply and not pending:
            return reply
