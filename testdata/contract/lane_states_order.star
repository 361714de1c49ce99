def main():
    return [state.lane.key for state in lane_states(["c", "a"])]
