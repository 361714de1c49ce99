package route

import (
	"cmp"
	"errors"
	"slices"

	"cli-bridge/runtime/store"
)

// Modes lists the orderings that Pool accepts.
var Modes = []string{"cheap", "fast", "deep", "code", "review", "security"}

// statsWindowCalls is the number of recent calls from which latency and failure rate are computed.
const statsWindowCalls = 1000

// laneScore summarizes a lane's history. Ratings and failures are reduced to coarse bands, so that noise does not
// reorder lanes. In each field, lower is better.
type laneScore struct {
	ratingBand, failureBand int
	meanMS                  float64
}

// sortByMode sorts candidates for mode, best first. The sort is stable.
func (r *Router) sortByMode(mode string, candidates []candidate) error {
	scores, err := r.loadScores(mode, candidates)
	slices.SortStableFunc(candidates, func(a, b candidate) int {
		x, y := scores[a.lane.Key], scores[b.lane.Key]
		cost, rating, failures := a.lane.Cost.Rank()-b.lane.Cost.Rank(), x.ratingBand-y.ratingBand, x.failureBand-y.failureBand
		switch mode {
		case "cheap":
			return cmp.Or(cost, rating, failures)
		case "fast":
			return cmp.Or(failures, cmp.Compare(x.meanMS, y.meanMS), rating, cost)
		}
		return cmp.Or(rating, failures, b.lane.Strength-a.lane.Strength)
	})
	return err
}

func (r *Router) loadScores(mode string, candidates []candidate) (map[string]laneScore, error) {
	scores := map[string]laneScore{}
	if r.Store == nil || r.Settings.Mock {
		return scores, nil
	}
	ratings, ratingsErr := r.Store.Ratings(mode)
	stats, statsErr := r.Store.RecentLaneStats(statsWindowCalls)
	for _, c := range candidates {
		score := laneScore{meanMS: 30_000}
		if i := slices.IndexFunc(ratings, func(r store.Rating) bool { return r.Lane == c.lane.Key && r.Count >= 2 }); i >= 0 {
			score.ratingBand = getRatingBand(ratings[i].Mean)
		}
		if i := slices.IndexFunc(stats, func(u store.LaneStats) bool { return u.Lane == c.lane.Key }); i >= 0 {
			score.meanMS = cmp.Or(stats[i].MeanMS, score.meanMS)
			// Exclude rate-limit failures from the failure rate: the cooldown already handles them.
			if callCount := stats[i].Calls - stats[i].Refused; callCount >= 3 {
				score.failureBand = min(2, 3*(stats[i].Failures-stats[i].Refused)/(callCount+1))
			}
		}
		scores[c.lane.Key] = score
	}
	return scores, errors.Join(ratingsErr, statsErr)
}

// getRatingBand maps a mean rating to a non-zero band. Zero is the band of a lane with too few ratings, which
// therefore ranks between good and poor lanes.
func getRatingBand(mean float64) int {
	switch {
	case mean >= 4:
		return -2
	case mean >= 3:
		return -1
	case mean >= 2:
		return 1
	}
	return 2
}
