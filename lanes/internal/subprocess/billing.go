package subprocess

import (
	"context"
	"io"
	"sync"

	"cli-bridge/lanes"
	"cli-bridge/lanes/supervisor"
)

// startBillingCheck starts to query whether the CLI would use a metered login that it has stored,
// although lane is not Paid. The returned function waits for the result, which is nil if the call may proceed.
func (r *Runner) startBillingCheck(ctx context.Context, supervisors *supervisor.Pool, adapter *Adapter, lane *lanes.Lane, execEnv lanes.ExecEnv) (wait func() *lanes.Failure) {
	if lane.Cost == lanes.Paid || len(lane.MeteredLogins) == 0 {
		return func() *lanes.Failure { return nil }
	}
	wait = sync.OnceValue(func() *lanes.Failure {
		cmd := lane.NewCommand(execEnv, nil)
		if adapter.ReadLoginStatus != nil {
			if failure := lane.CheckMeteredLogin(adapter.ReadLoginStatus(cmd.Env)); failure != nil {
				return failure
			}
		}
		if len(lane.LoginCheck) == 0 {
			return nil
		}
		cacheKey := loginCacheKey{lane.Key, hashConfig(lane, adapter.Server)}
		if status, isCached := r.loginStatuses.Load(cacheKey); isCached {
			return lane.CheckMeteredLogin(status.(string))
		}
		status, err := RunInfoCommand(ctx, supervisors, cmd, lane.LoginCheck)
		if err == nil || status.ExitCode == 1 { // 1 means logged out
			r.loginStatuses.Store(cacheKey, status.CombinedOutput())
		}
		return lane.CheckMeteredLogin(status.CombinedOutput())
	})
	go func() { _ = wait() }()
	return wait
}

// loginCacheKey identifies a lane and a version of its program, settings and login.
type loginCacheKey struct {
	laneKey    string
	configHash hash
}

// gatedReader delays stdin until the billing check has passed, and is empty if the check
// fails. The CLI can therefore start during the check, and never receives a rejected prompt.
type gatedReader struct {
	stdin          io.Reader
	waitForBilling func() *lanes.Failure
}

func (g gatedReader) Read(p []byte) (int, error) {
	if g.waitForBilling() != nil {
		return 0, io.EOF
	}
	return g.stdin.Read(p)
}
