package scriptproc

import "testing"

func TestIsOutOfMemory_RecognizesEachCrash(t *testing.T) {
	for stderr, expected := range map[string]bool{
		"fatal error: runtime: out of memory\n":          true,
		"fatal error: runtime: cannot allocate memory\n": true,
		"SIGSEGV: segmentation violation\nPC=0x43a6dd m=3 sigcode=1 addr=0x0\n\ngoroutine 0 gp=0x1 m=3 mp=0x2 [idle]:\nruntime.(*spanQueue).tryDrain(": true,
		"panic: runtime error: invalid memory address\n[signal SIGSEGV: segmentation violation]\n\ngoroutine 1 [running]:\n":                           false,
		"": false,
	} {
		if isOutOfMemory(stderr) != expected {
			t.Errorf("lackedMemory(%q) = %t", stderr, !expected)
		}
	}
}
