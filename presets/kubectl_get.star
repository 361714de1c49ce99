"""List Kubernetes resources in the current context. It needs kubectl in the setting exec.enable."""

load("@presets//lib/commands.star", "flags", "output_of", "whole_lines")

def main(
        kind = param.string("Such as pods, deployments, services, nodes or events", min = 1),
        namespace = param.string("A namespace other than the context's", default = None),
        all_namespaces = param.bool("Look in every namespace", default = False),
        selector = param.string("Such as app=web", default = None)):
    return output_of(["kubectl", "get"] + flags({"--namespace": namespace, "--all-namespaces": all_namespaces, "--selector": selector}) + ["--", kind])

def render(output):
    return whole_lines(output)
