"""Selects and orders the lanes for a fan-out."""

COSTS = ["free", "limited", "paid"]

def list_available_lanes(mode = None):
    """Returns the pool, or the host's lane if the pool is empty. Fails if no lane is available."""
    return pool(mode = mode) or pool(host = True, min = 1)

def select_lanes(names = None, min_count = 1, max_count = 4):
    """Returns the lanes in names or, without names, up to max_count lanes, one of each family first.

    The host's lane is included only if the pool has fewer than min_count lanes.
    """
    if names:
        return pool(names)
    lanes = list_available_lanes()
    if len(lanes) < min_count:
        lanes = pool(host = True) or lanes
    first_by_family = {}
    for lane in lanes:
        first_by_family.setdefault(lane.family, lane)
    return (first_by_family.values() + [lane for lane in lanes if lane not in first_by_family.values()])[:max_count]

def override_model(lane, model, parameter = "lane"):
    """Returns "key:model" for the lane name, or lane if there is no model. parameter is the name of the lane's parameter."""
    if not model:
        return lane
    if not lane:
        fail("model requires %s; pass the lane that provides the model" % parameter)
    return lane.partition(":")[0] + ":" + model

def rotate(lanes, i):
    """Returns the list rotated left, so that it starts at index i modulo its length."""
    return lanes[i % len(lanes):] + lanes[:i % len(lanes)]
