package route

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"cli-bridge/builtins/effect"
	"cli-bridge/builtins/suggest"
	"cli-bridge/lanes"
	"cli-bridge/lanes/schema"
)

// The default timeouts of an attempt.
const (
	askTimeout   = 600 * time.Second
	buildTimeout = 1800 * time.Second
)

// Call tries the request's lanes in order until one answers. A lane's failure is returned in the reply. An error
// terminates the script.
func (r *Router) Call(ctx context.Context, request effect.Call, isBuild bool, hooks AttemptHooks) (*effect.Reply, error) {
	c := &routedCall{router: r, request: request, isBuild: isBuild, hooks: hooks, reply: &effect.Reply{Code: -1}}
	candidates, excluded, err := c.prepare()
	if err != nil {
		return nil, err
	}
	started := time.Now()
	defer func() { c.reply.Seconds = time.Since(started).Round(time.Millisecond).Seconds() }()
	for {
		var failures []*lanes.Failure
		for i, target := range candidates {
			failure, err := c.callWithRetries(ctx, target, candidates[i+1:])
			if failure == nil {
				return c.reply, err
			}
			failures = append(failures, failure)
			if failure.Kind == lanes.Interrupted || request.OnlyLimits && i == 0 && failure.Kind != lanes.Limit {
				break
			}
		}
		reset := earliestReset(failures)
		if !r.WaitForLimits || reset.IsZero() || failures[len(failures)-1].Kind == lanes.Interrupted {
			c.reply.Failure = summarizeFailures(candidates, failures, excluded)
			c.reply.Failure.Output, c.reply.Text = cmp.Or(c.reply.Text, c.reply.Stderr), ""
			return c.reply, nil
		}
		if err := hooks.Wait(ctx, reset); err != nil {
			return nil, err
		}
	}
}

// routedCall is the state of one Router.Call across its attempts.
type routedCall struct {
	router  *Router
	request effect.Call
	isBuild bool
	schema  *schema.Schema
	hooks   AttemptHooks
	reply   *effect.Reply

	noResume bool // the lane could not continue its session
}

// prepare validates the request, and returns the lanes to try and the reasons that others were excluded.
func (c *routedCall) prepare() (candidates []candidate, excluded exclusions, err error) {
	switch request := c.request; {
	case c.isBuild && c.router.Settings.DisableBuild:
		return nil, excluded, errors.New("builds are disabled by the setting disable_build")
	case strings.TrimSpace(request.Prompt) == "":
		return nil, excluded, errors.New("the prompt is empty")
	case len(request.Prompt) > c.router.Settings.MaxPromptBytes:
		return nil, excluded, fmt.Errorf("prompt of %d bytes exceeds max_prompt_bytes (%d); split the prompt, or raise the setting",
			len(request.Prompt), c.router.Settings.MaxPromptBytes)
	case request.Effort != "" && !slices.Contains(lanes.Efforts, request.Effort):
		return nil, excluded, fmt.Errorf("effort is %q%s, expected one of %s",
			request.Effort, suggest.FormatHint(request.Effort, lanes.Efforts), strings.Join(lanes.Efforts, ", "))
	case request.Schema != "":
		if c.schema, err = schema.Compile(request.Schema); err != nil {
			return nil, excluded, fmt.Errorf("schema is not a valid JSON Schema: %w", err)
		}
	}
	if c.request.UsePool {
		candidates, excluded, err = c.router.listPoolCandidates(c.isBuild)
	} else {
		candidates, err = c.router.resolveNames(c.request.Lanes)
	}
	for i := range candidates {
		candidates[i].model = cmp.Or(c.request.Model, candidates[i].model)
		if strings.HasPrefix(candidates[i].model, "-") {
			return nil, excluded, fmt.Errorf("invalid model %q: a name that starts with - would be parsed as a flag", candidates[i].model)
		}
	}
	return candidates, excluded, err
}

// checkAvailable returns why target cannot be started now, or nil.
func (c *routedCall) checkAvailable(target candidate) *lanes.Failure {
	if reason := c.router.unavailableReason(target.lane); reason != "" {
		return &lanes.Failure{Kind: lanes.Missing, Message: reason}
	}
	if c.isBuild && !target.lane.CanBuild() {
		return &lanes.Failure{Kind: lanes.Missing, Message: cannotBuildReason}
	}
	if failure := c.router.checkOverage(target.lane); failure != nil && !target.isRequested {
		return failure
	}
	failure := c.router.activeCooldown(target)
	if failure != nil && failure.Kind == lanes.Auth && len(c.request.Lanes) == 1 {
		return nil // the attempt costs nothing, and the user may have logged in since
	}
	return failure
}

// callWithRetries calls target, retrying transient failures and schema violations. It returns the last failure, or
// nil if the reply is complete or there is an error.
func (c *routedCall) callWithRetries(ctx context.Context, target candidate, fallbacks []candidate) (*lanes.Failure, error) {
	prompt := c.request.Prompt
	if c.schema != nil {
		prompt = c.schema.FormatRequest(prompt)
	} else if !c.isBuild && len(prompt) >= c.router.Settings.TerseMinChars {
		prompt = prependTersePreamble(c.router.Settings.Terse.Value, prompt)
	}
	retries, corrections := c.router.Settings.Retries, 1
	c.noResume = false
	for {
		failure, err := c.runAttempt(ctx, target, fallbacks, prompt)
		switch {
		case failure == nil:
			return nil, err
		case failure.NeedsNewSession && !c.noResume:
			c.noResume = true
		case failure.Kind == lanes.Failed && !failure.Permanent && !c.isBuild && retries > 0:
			retries--
		case failure.Kind == lanes.Schema && corrections > 0:
			corrections--
			if c.isBuild { // the task is already in the conversation, and must not be done twice
				prompt = c.schema.FormatRequest("Change no more files.")
			}
			prompt += "\n\n" + c.schema.FormatCorrection(failure)
		default:
			return failure, nil
		}
	}
}

// runAttempt waits for a concurrency slot, and calls target once.
func (c *routedCall) runAttempt(ctx context.Context, target candidate, fallbacks []candidate, prompt string) (*lanes.Failure, error) {
	release, err := c.router.acquireSlot(ctx, target)
	if err != nil {
		return nil, err
	}
	defer release()
	// Check after acquiring the slot, because an earlier call in the queue may have hit a rate limit.
	if failure := c.checkAvailable(target); failure != nil {
		if c.reply.Attempts == nil {
			c.reply.Lane = c.router.describeCandidate(target)
		}
		return failure, nil
	}
	laneCall := c.buildLaneCall(target, fallbacks, prompt)
	attemptCtx, err := c.hooks.StartAttempt(ctx, c.router.withCurrentCost(target.lane), &laneCall)
	if limitErr, ok := errors.AsType[DailyLimitError](err); ok && (c.router.WaitForLimits || c.hasAvailableFallback(fallbacks)) {
		return &lanes.Failure{Kind: lanes.Limit, Message: limitErr.Error(), ResetAt: limitErr.Until}, nil
	}
	if err != nil {
		return nil, err
	}
	started := time.Now()
	result := c.router.Client.Call(attemptCtx, target.lane, laneCall)
	if result.Failure != nil && laneCall.Session.ID == "" {
		result.Failure.NeedsNewSession = false // the session was already new
	}
	c.acceptSilentBuild(ctx, &result)
	responder := c.router.describeCandidate(candidate{lane: target.lane, model: result.Model})
	storeErr := c.router.updateCooldown(target, started, result.Failure)
	if result.Failure == nil {
		storeErr = nil // keep the answer even if the cooldown could not be cleared
		c.reply.Data, result.Failure = c.validateResponse(target, responder, result.Text)
	}
	if err := c.router.recordOverage(target.lane, result.Overage); err != nil && result.Failure != nil {
		storeErr = err
	}
	usage := getUsage(laneCall, result)
	c.recordAttempt(responder, result, usage, time.Since(started))
	if err := cmp.Or(c.hooks.FinishAttempt(ctx, responder, result, usage), storeErr); err != nil {
		return nil, err
	}
	if result.Failure != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return result.Failure, nil
}

// acceptSilentBuild clears the failure of a build that did work but returned no final message.
func (c *routedCall) acceptSilentBuild(ctx context.Context, result *lanes.Result) {
	if !c.isBuild || result.Failure == nil || result.Failure.Kind != lanes.Empty {
		return
	}
	if hooks, ok := c.hooks.(BuildHooks); result.Commentary != "" || ok && hooks.HasChanges(ctx) {
		result.Failure, result.Text = nil, cmp.Or(result.Commentary, "(The builder changed files, and returned no final message.)")
	}
}

// buildLaneCall returns the parameters of one attempt. With no available fallback, the attempt
// tolerates rate limits and idleness for longer.
func (c *routedCall) buildLaneCall(target candidate, fallbacks []candidate, prompt string) lanes.Call {
	laneCall := lanes.Call{
		Prompt: prompt, Model: target.model, Effort: c.request.Effort, Schema: c.request.Schema, Build: c.isBuild,
		Timeout: time.Duration(c.request.TimeoutS * float64(time.Second)), IdleTimeout: c.router.Settings.IdleTimeout.Duration(), NoResume: c.noResume,
	}
	if laneCall.Timeout == 0 {
		laneCall.Timeout = askTimeout
		if c.isBuild {
			laneCall.Timeout = buildTimeout
		}
	}
	if !c.hasAvailableFallback(fallbacks) {
		laneCall.RateLimitTimeout = c.router.Settings.RateLimitTimeout.Duration()
		laneCall.IdleTimeout *= 2 // some CLIs print nothing while the model reasons
	}
	return laneCall
}

func (c *routedCall) hasAvailableFallback(fallbacks []candidate) bool {
	return slices.ContainsFunc(fallbacks, func(next candidate) bool { return c.checkAvailable(next) == nil })
}

// validateResponse checks the responder's family and the schema. It returns the JSON in text, which is "" without
// a schema.
func (c *routedCall) validateResponse(target candidate, responder effect.Lane, text string) (string, *lanes.Failure) {
	if failure := c.checkFamily(target, responder); failure != nil {
		return "", failure
	}
	if c.schema == nil {
		return "", nil
	}
	data, err := c.schema.Extract(text)
	if err != nil {
		return "", &lanes.Failure{Kind: lanes.Schema, Message: err.Error()}
	}
	return data, nil
}

func (c *routedCall) recordAttempt(responder effect.Lane, result lanes.Result, usage effect.Usage, elapsed time.Duration) {
	attempt := effect.Attempt{Lane: responder.Key, Seconds: elapsed.Round(time.Millisecond).Seconds()}
	if result.Failure != nil {
		attempt.Kind = string(result.Failure.Kind)
	}
	c.reply.Attempts = append(c.reply.Attempts, attempt)
	c.reply.Usage.Add(usage)
	c.reply.Lane, c.reply.Text, c.reply.Code, c.reply.Stderr = responder, result.Text, result.ExitCode, result.Stderr
}

// getUsage returns the token counts of result. If a lane answered without reporting any, it estimates four bytes
// per token.
func getUsage(laneCall lanes.Call, result lanes.Result) effect.Usage {
	if result.Usage != (lanes.Usage{}) || result.Text == "" {
		return effect.Usage{InputTokens: result.Usage.Input, OutputTokens: result.Usage.Output}
	}
	return effect.Usage{InputTokens: (len(laneCall.Prompt) + 3) / 4, OutputTokens: (len(result.Text) + 3) / 4, Estimated: true}
}
