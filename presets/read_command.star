"""Run a read-only command of git or gh, or of docker, kubectl or another program that the config allows.

There is no shell. An error lists what is allowed.
"""

load("@presets//lib/commands.star", "output_of", "whole_lines")

def main(
        argv = param.list('Such as ["git", "log", "--oneline", "-5"]', min = 1),
        timeout_s = param.float("Timeout, seconds", default = None, min = 0)):
    return output_of(argv, timeout_s)

def render(output):
    return whole_lines(output)
