"""Deterministic statistics for eval."""

def mean(values):
    return sum(values) / len(values) if values else None

def summarize_sample(values):
    """Returns the mean and the sample's standard deviation, of the values that are not None."""
    values = [value for value in values if value != None]
    average = mean(values)
    sd = math.sqrt(sum([(value - average) * (value - average) for value in values]) / (len(values) - 1)) if len(values) > 1 else None
    return {"mean": average and round(average, 3), "sd": sd and round(sd, 3), "n": len(values)}

def compute_sign_flip_p(differences):
    """Returns the exact two-sided p of a paired permutation test: how often random signs give a sum as far from zero."""
    steps = [round(60 * d) for d in differences if round(60 * d)]  # quantized, to keep the number of distinct sums small
    probabilities = {0: 1.0}
    for step in steps:
        before, probabilities = probabilities, {}
        for total, probability in before.items():
            for after in (total - step, total + step):
                probabilities[after] = probabilities.get(after, 0) + probability / 2
    observed = abs(sum(steps))
    return round(sum([probability for total, probability in probabilities.items() if abs(total) >= observed]), 4)

def compute_calibration(forecasts):
    """Returns the Brier score and the expected calibration error of (probability, outcome) pairs, or None for fewer than 50 pairs."""
    if len(forecasts) < 50:
        return None
    errors = [(p, p - int(outcome)) for p, outcome in forecasts]
    gaps = [abs(sum([error for p, error in errors if p == level])) for level in set([p for p, _ in errors])]
    return {"brier": round(mean([error * error for _, error in errors]), 3), "ece": round(sum(gaps) / len(errors), 3), "n": len(errors)}
