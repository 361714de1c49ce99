"""List Docker containers. It needs docker in the setting exec.enable."""

load("@presets//lib/commands.star", "flags", "output_of", "whole_lines")

def main(
        stopped = param.bool("Also those that are not running", default = False),
        filters = param.list("Such as name=web", default = [])):
    return output_of(["docker", "ps"] + flags({"--all": stopped, "--filter": filters}))

def render(output):
    return whole_lines(output)
