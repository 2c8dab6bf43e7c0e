"""`kalman`: a linear Gaussian state-space model of team strength, with non-Gaussian observations.

The latent state x holds each team's strength, pace, home advantage and effect abroad, each starter's
strength, each country's effect, and each league's home advantage, scoring rate and draw inflation. The filter
keeps its posterior N(m, P). For each match:

    1. Transition.   x' = F x + c + N(0, Q), with diagonal F and Q: each state is a random walk or an AR(1).
    2. Design.       Three linear predictors eta = h'x + offset, with the covariates in the offset: the
                     strength difference, the log scoring rate and the draw inflation.
    3. Observation.  Scores, shots and closing odds each yield the gradient g and the information i of their
                     log likelihood in eta. With v = h'Ph, the Kalman update is
                     m += P h g / (1 + i v) and P -= P h h' P i / (1 + i v).
    4. Calibration.  A link function maps the predictors' moments to outcome probabilities and scores.

The strength difference is the log ratio of the goal rates in goal sports. In other sports it is the expected
margin, in residual standard deviations of the margin. All strengths are in that unit.

Start with `recursion` and its `stages`, which run these steps, and `filter`, which has the linear algebra.

    1. Transition    components     the table of state components, and their transitions
                     seasons        counters, newcomers' mean, pruning, the sum-to-zero constraint
                     priors         preseason priors
    2. Design        design         the design vector, and the effect of rest
                     starters       quarterbacks and goalies
                     countries      country effects in cups
                     importance     the late-season effect of the league table
    3. Observation   observations   the observation models
                     market         closing odds, inverted to the three predictors
    4. Calibration   calibration    predictive moments and the link functions. A forecast also has three
                                    additive corrections, which the filter never learns from:
                     statistics     moving averages of residual match statistics
                     covariates     the user's columns, weighted by a spike-and-slab `regression`
                     recalibration  online recalibration for a sport without a preset

    Around them      model          the estimator, `Kalman`
                     state_settings, observation_settings, declarations
                                    its hyperparameters, and the user's columns and priors
                     records        the record types
                     inputs         the vectorised encoding of a match table
                     storage        the allocation and validation of arrays
                     ratings, explanation
                                    vectorised reports on the fitted state
"""
