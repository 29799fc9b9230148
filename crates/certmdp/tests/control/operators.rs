use certmdp::examples::{self, Garnet};
use certmdp::operators::{
    Bellman, Derivative, Error, Stopping, newton_kantorovich, successive_approximation,
};
use certmdp::{Builder, Mdp, Method, Objective, Policy, Sense, Settings, evaluate, greedy_policy, solve};

use crate::{assert_error, assert_near};

fn build_example(name: &str) -> Mdp {
    examples::find(name).unwrap().build(&[] as &[(&str, &str)]).unwrap()
}

#[test]
fn newton_iterates_equal_policy_iteration_iterates() {
    let objective = Objective::Discounted(0.95);
    let garnet = Garnet { states: 60, ..Garnet::default() }.build().unwrap();
    for mdp in [build_example("drone"), build_example("bridge-deck"), build_example("scheduler"), garnet] {
        let (bellman, start) = (Bellman::new(&mdp, 0.95).unwrap(), vec![0.0; mdp.n_states()]);
        let newton = newton_kantorovich(
            |values| bellman.residual(values).unwrap(),
            |values| Derivative::Sparse(bellman.residual_derivative(values).unwrap()),
            &start,
            Stopping { keep_iterates: true, ..Stopping::default() },
        )
        .unwrap();
        for [before, after] in newton.iterates.array_windows() {
            let policy = greedy_policy(&mdp, before, objective).unwrap();
            let exact = Settings { tolerance: Some(1e-8), ..Settings::default() };
            let values = evaluate(&mdp, Policy::Deterministic(&policy), objective, &exact).unwrap().values;
            assert_near(after, &values, 2e-8);
        }
        let settings = Settings {
            initial_policy: Some(greedy_policy(&mdp, &start, objective).unwrap()),
            keep_iterates: true,
            ..Settings::with_method(Method::PolicyIteration)
        };
        let policy_iterates = solve(&mdp, objective, &settings).unwrap().iterates;
        assert_eq!(policy_iterates.len(), newton.iterations);
        for (policy_iterate, iterate) in policy_iterates.iter().zip(&newton.iterates[1..]) {
            assert_near(iterate, &policy_iterate.values, 1e-7);
        }
    }
}

#[test]
fn successive_approximation_is_value_iteration_and_keeps_its_bound() {
    let bellman = Bellman::new(&build_example("drone"), 0.9).unwrap();
    let iterate =
        |stopping| successive_approximation(|v| bellman.apply(v).unwrap(), &[0.0; 2], 0.9, stopping);
    for tolerance in [1.0, 1e-4, 1e-11] {
        let actual = iterate(Stopping { tolerance, keep_iterates: true, ..Stopping::default() }).unwrap();
        assert_near(&actual.iterates[3], &[20.908, 12.384], 1e-12);
        assert_near(&actual.point, &[4100.0 / 59.0, 3600.0 / 59.0], actual.error_bound.unwrap());
        assert!(actual.error_bound.unwrap() <= tolerance);
    }
    assert_error(iterate(Stopping { tolerance: 1e-20, ..Stopping::default() }), "raise the tolerance");
    let Err(Error::NotConverged(_, early)) =
        iterate(Stopping { max_iterations: Some(2), ..Stopping::default() })
    else {
        panic!("two steps are too few");
    };
    assert_near(&early.point, &[15.4, 7.2], 1e-12);
}

#[test]
fn contract_violations_are_errors() {
    let stopping = Stopping::default();
    assert_error(successive_approximation(|x| vec![0.9 * x[0]], &[1.0], 0.5, stopping), "does not contract");
    assert_error(successive_approximation(|_| vec![f64::NAN], &[1.0], 0.5, stopping), "not finite");
    assert_error(successive_approximation(|_| vec![], &[1.0], 0.5, stopping), "0 numbers for 1");
    let newton = |derivative: Derivative| {
        newton_kantorovich(|_| vec![1.0; 2], |_| derivative.clone(), &[0.0; 2], stopping)
    };
    assert_error(newton(Derivative::Dense(vec![1.0; 4])), "singular");
    assert_error(newton(Derivative::Sparse(vec![(0, 0, 1.0), (1, 1, 0.0)])), "singular");
    assert_error(newton(Derivative::Sparse(vec![])), "singular");
    assert_error(newton(Derivative::Sparse(vec![(2, 0, 1.0)])), "2 by 2");
    assert_error(newton(Derivative::Dense(vec![1.0, 0.0, 0.0, 1.0])), "after 100 steps");
}

#[test]
fn directional_derivative_at_a_tie_uses_the_best_active_action() {
    for (sense, slope) in [(Sense::Maximize, 1.5), (Sense::Minimize, -0.5)] {
        let mut fork = Builder::new(sense);
        fork.pair(0, 0).outcome(1, 1.0);
        fork.pair(0, 1).outcome(2, 1.0);
        (1..3).for_each(|state| _ = fork.pair(state, 0).outcome(state, 1.0));
        let bellman = Bellman::new(&fork.build().unwrap(), 0.5).unwrap();
        let (tied, direction) = ([0.0, 0.1 + 0.2, 0.3], [0.0, 3.0, -1.0]);
        assert_eq!(bellman.active_sets(&tied, None).unwrap(), [vec![0, 1], vec![0], vec![0]]);
        assert_eq!(bellman.active_sets(&tied, Some(0.0)).unwrap()[0].len(), 1);
        assert_eq!(bellman.directional_derivative(&tied, &direction, None).unwrap(), [slope, 1.5, -0.5]);
    }
}
