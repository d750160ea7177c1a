package text

import "time"

// Seconds words a time to a precision that suits it, as "2.35s" or "4m10s".
func Seconds(seconds float64) string {
	d := time.Duration(seconds * float64(time.Second))
	if d < time.Minute {
		return d.Round(10 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}
