use certmdp::events::{self, Assembler, Axis, Batch, Column, Grid, Places, Tail};
use certmdp::{Builder, Measure, Options, Sense};

use crate::{assert_error, assert_near};

fn build_line_grid(levels: std::ops::Range<i64>) -> Grid {
    Grid::new(vec![Axis::integers("x", levels).unwrap()]).unwrap()
}

#[test]
fn step_function_model_equals_builder_model() {
    let probabilities = events::binomial(6, 0.3, None, Tail::Lump).unwrap();
    let axes = [Axis::integers("x", -50..50), Axis::integers("y", (0..70).map(|y| 3 * y))];
    let grid = Grid::new(axes.map(Result::unwrap).into()).unwrap();
    // Events repeat next states, out of order.
    let step = |x: i64, y: i64, action: i64, event: i64| {
        ([(x + action * (event * event % 5 - 2)).clamp(-50, 49), (y + 3 * action) % 210], (x * event) as f64)
    };
    let measures = vec![Measure { name: "events".into(), amounts: vec![] }];
    let options = Options { sense: Sense::Minimize, terminals: vec![77, 5], measures, ..Options::default() };
    let built = events::build(grid, 3, options, |state, action, outcomes| {
        for (event, &p) in (0..).zip(&probabilities).filter(|_| action < 2 || state[0] > 0) {
            let (next, cost) = step(state[0], state[1], action as i64, event);
            outcomes.add_measured(p, &next, cost, &[event as f64]);
        }
    })
    .unwrap();

    let mut builder = Builder::new(Sense::Minimize);
    builder.terminal(5).terminal(77);
    for state in (0..7000).filter(|state| ![5, 77].contains(state)) {
        let (x, y) = (state / 70 - 50, state % 70 * 3);
        for action in 0..if x > 0 { 3 } else { 2 } {
            let mut pair = builder.pair(state as usize, action as usize);
            pair.reward(1.8 * x as f64);
            for (event, &p) in (0..).zip(&probabilities) {
                let ([x, y], _) = step(x, y, action, event);
                pair.outcome(((x + 50) * 70 + y / 3) as usize, p);
            }
        }
    }
    let expected = builder.build().unwrap();
    assert_eq!(built.n_pairs(), expected.n_pairs());
    for pair in 0..built.n_pairs() {
        let [(targets, actual), (expected_targets, expected_probabilities)]: [(Vec<usize>, Vec<f64>); 2] =
            [&built, &expected].map(|mdp| mdp.outcomes(pair).unzip());
        assert_eq!((built.action(pair), targets), (expected.action(pair), expected_targets));
        assert_near(&actual, &expected_probabilities, 1e-15);
        let mean = if built.action(pair).is_some() { 1.8 } else { 0.0 };
        assert_near(
            &[built.reward(pair), built.measures()[0].amounts[pair]],
            &[expected.reward(pair), mean],
            1e-12,
        );
    }
    assert_eq!(built.labels().state_name(71), "(-49, 3)");
}

#[test]
fn errors_name_the_state_the_action_and_the_event() {
    let build = |p: f64, next: &[i64]| {
        events::build(build_line_grid(3..6), 1, Options::default(), |state, _, outcomes| {
            outcomes.add(0.5, state, 0.0);
            outcomes.add(p, next, 0.0);
        })
    };
    assert_error(build(0.5, &[6]), "state (3), action 0, event 1: the next x is 6, off the grid");
    assert_error(build(0.5, &[3, 3]), "a coordinate for each of the 1 axes");
    assert_error(build(-0.5, &[3]), "event 1: the probability is -0.5");
    assert_error(build(0.0, &[99]), "state (3), action 0: the probabilities sum to 0.5");
}

#[test]
fn a_batch_is_checked_before_it_is_read() {
    let one = Column { values: &[1.0], shape: [1, 1, 1] };
    let batch = Batch {
        shape: [2, 1, 1],
        states: &[0, 1],
        actions: &[0, 0],
        probabilities: one,
        next: &[Places::Reals(one)],
        rewards: Column { values: &[3.0, 4.0], shape: [2, 1, 1] },
        measures: &[],
        event_names: &[],
    };
    let mut assembler = Assembler::new(build_line_grid(0..2), 1, Options::default()).unwrap();
    assert_error(
        assembler.add(&Batch { rewards: Column { shape: [2, 1, 1], ..one }, ..batch }),
        "fit its shape",
    );
    assert_error(assembler.add(&Batch { actions: &[0, 1], ..batch }), "action 1");
    assembler.add(&batch).unwrap();
    let mdp = assembler.finish().unwrap();
    assert_eq!((mdp.n_rows(), mdp.reward(1), mdp.outcomes(0).collect()), (1, 4.0, vec![(1, 1.0)]));
}

#[test]
fn events_are_kept_in_their_order_with_the_amounts_that_differ() {
    let measures = ["constant", "varying"].map(|name| Measure { name: name.into(), amounts: vec![] }).into();
    let mdp = events::build(
        build_line_grid(0..2),
        1,
        Options { measures, ..Options::default() },
        |state, _, outcomes| {
            for (p, next, amount) in [(0.25, 1, 4.0), (0.0, 9, 7.0), (0.5, 0, 2.0), (0.25, 1, 0.0)] {
                outcomes.add_measured(p, &[next], amount + state[0] as f64, &[1.0, -amount]);
            }
        },
    );
    let kept = mdp.unwrap().unmerged_outcomes().unwrap();
    assert_eq!((kept.starts, kept.next_states), (vec![0, 3, 6], vec![1, 0, 1, 1, 0, 1]));
    assert_eq!(kept.rewards.unwrap(), [4.0, 2.0, 0.0, 5.0, 3.0, 1.0]);
    assert_eq!(kept.measures, [None, Some([-4.0, -2.0, 0.0].repeat(2))]);
    let plain = events::build(build_line_grid(0..2), 1, Options::default(), |_, _, outcomes| {
        (0..2).for_each(|next| outcomes.add(0.5, &[next], 1.0));
    });
    assert_eq!(plain.unwrap().unmerged_outcomes(), None);
}
