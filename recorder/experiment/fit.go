package experiment

import (
	"math"
	"slices"
)

// residuals gives the errors of a model with parameters x. Their number must not depend on x.
type residuals func(x []float64) ([]float64, error)

// leastSquares looks for the x near start with the least sum of squared residuals, by Levenberg and Marquardt's method.
// Slopes are taken over a wide step, because a simulation's results jump whenever a decision changes.
// A library would do, but this package is linked into the viewer, where every kilobyte is downloaded.
func leastSquares(f residuals, start []float64, step float64) (x []float64, loss float64, err error) {
	const iterations, longestMove = 30, 1.0
	x = slices.Clone(start)
	r, err := f(x)
	if err != nil {
		return nil, 0, err
	}
	loss = dot(r, r)
	damping := 1e-4
	for range iterations {
		slopes, err := jacobian(f, x, r, step)
		if err != nil {
			return nil, 0, err
		}
		before := loss
		for try := 0; try < 6 && loss == before; try++ {
			next := solveDamped(slopes, r, damping)
			for i := range next {
				next[i] = x[i] - max(-longestMove, min(next[i], longestMove))
			}
			tried, err := f(next)
			if err != nil {
				return nil, 0, err
			}
			if damping *= 6; dot(tried, tried) < loss {
				x, r, loss, damping = next, tried, dot(tried, tried), damping/24
			}
		}
		if loss > before*0.999 {
			break
		}
	}
	return x, loss, nil
}

// jacobian returns, for each parameter, the slope of each residual.
func jacobian(f residuals, x, at []float64, step float64) ([][]float64, error) {
	slopes := make([][]float64, len(x))
	for i := range x {
		moved := slices.Clone(x)
		moved[i] += step
		r, err := f(moved)
		if err != nil {
			return nil, err
		}
		for k := range r {
			r[k] = (r[k] - at[k]) / step
		}
		slopes[i] = r
	}
	return slopes, nil
}

// solveDamped solves (JᵀJ + damping·I) d = Jᵀr. The matrix is positive definite, so elimination needs no pivots.
func solveDamped(slopes [][]float64, r []float64, damping float64) []float64 {
	n := len(slopes)
	rows := make([][]float64, n)
	for i := range rows {
		for j := range n {
			rows[i] = append(rows[i], dot(slopes[i], slopes[j]))
		}
		rows[i][i] += damping
		rows[i] = append(rows[i], dot(slopes[i], r))
	}
	for i, pivot := range rows {
		for k, row := range rows {
			for j, ratio := 0, row[i]/pivot[i]; k != i && j <= n; j++ {
				row[j] -= ratio * pivot[j]
			}
		}
	}
	d := make([]float64, n)
	for i, row := range rows {
		d[i] = row[n] / row[i]
	}
	return d
}

func dot(a, b []float64) (sum float64) {
	for i := range a {
		sum += a[i] * b[i]
	}
	return sum
}

// soften leaves an error well below scale alone, and makes the square of a larger one grow only linearly, so that a
// stall or a warm-up does not decide the fit.
func soften(e, scale float64) float64 {
	return math.Copysign(scale*math.Sqrt(2*(math.Hypot(1, e/scale)-1)), e)
}
