//! Times the ways of building a model that only Rust has, on the model `dams` of `bench/feature_models.py`.
//!
//! `cargo bench -p certmdp --bench building`

use std::time::Instant;

use certmdp::events::{self, Axis, Grid};
use certmdp::{Builder, Mdp, Model, Objective, Options, Sense, Settings, Step, explore, solve};

/// The levels of each of two reservoirs.
#[derive(Clone, Copy)]
struct Dams(i64);

impl Dams {
    /// The reward, and the next states with their probabilities.
    fn compute_transitions(
        self,
        [upper, lower]: [i64; 2],
        gates: usize,
    ) -> (f64, impl Iterator<Item = ([i64; 2], f64)>) {
        let (upper_gate, lower_gate) = (gates as i64 / 2, gates as i64 % 2);
        let (passed, supplied) = (upper.min(3 * upper_gate), lower.min(4 * lower_gate));
        let fill_fraction = |level: i64| level as f64 / self.0 as f64;
        let cost = 1.0 + (4 - supplied).pow(2) as f64 / 8.0 + 0.2 * upper_gate as f64;
        let outcomes = (0..8).map(move |event| {
            let (rain, stream) = (event / 2, event % 2);
            let next = [upper - passed + rain as i64, lower - supplied + passed + stream as i64];
            (next.map(|level| level.min(self.0 - 1)), [0.3, 0.3, 0.3, 0.1][rain] * [0.6, 0.4][stream])
        });
        (-cost - 3.0 * (fill_fraction(upper) - 0.6).powi(2) - fill_fraction(lower).powi(2), outcomes)
    }

    fn states(self) -> impl Iterator<Item = [i64; 2]> {
        (0..self.0 * self.0).map(move |state| [state / self.0, state % self.0])
    }

    fn build_with_builder(self) -> Mdp {
        let mut builder = Builder::new(Sense::Maximize);
        for (index, state) in self.states().enumerate() {
            for gates in 0..4 {
                let (mut pair, (reward, outcomes)) =
                    (builder.pair(index, gates), self.compute_transitions(state, gates));
                pair.reward(reward);
                outcomes.for_each(|(next, p)| _ = pair.outcome((next[0] * self.0 + next[1]) as usize, p));
            }
        }
        builder.build().unwrap()
    }

    fn build_with_explore(self) -> Mdp {
        explore(&self, self.states(), usize::MAX).unwrap().mdp
    }

    fn build_with_events(self) -> Mdp {
        let axes = ["upper", "lower"].map(|name| Axis::integers(name, 0..=self.0 - 1).unwrap());
        let built = events::build(
            Grid::new(axes.into()).unwrap(),
            4,
            Options::default(),
            |state, gates, event_list| {
                let (reward, outcomes) = self.compute_transitions([state[0], state[1]], gates);
                outcomes.for_each(|(next, p)| event_list.add(p, &next, reward));
            },
        );
        built.unwrap()
    }
}

impl Model for Dams {
    type State = [i64; 2];
    type Action = usize;

    fn actions(&self, _: &[i64; 2]) -> impl IntoIterator<Item = usize> {
        0..4
    }

    fn step(&self, state: &[i64; 2], gates: &usize, step: &mut Step<[i64; 2]>) {
        let (reward, outcomes) = self.compute_transitions(*state, *gates);
        step.reward(reward);
        outcomes.for_each(|(next, p)| _ = step.outcome(next, p));
    }
}

fn measure_milliseconds<T>(run: impl Fn() -> T) -> f64 {
    let measure_once = |_| {
        let start_time = Instant::now();
        std::hint::black_box(run());
        1e3 * start_time.elapsed().as_secs_f64()
    };
    (0..3).map(measure_once).fold(f64::INFINITY, f64::min)
}

fn main() {
    let sizes = [Dams(71), Dams(224)];
    let solve_start_value =
        |mdp: &Mdp| solve(mdp, Objective::Discounted(0.99), &Settings::default()).unwrap().values[0];
    let mdp = sizes[1].build_with_builder();
    let (value, solve_milliseconds) =
        (solve_start_value(&mdp), measure_milliseconds(|| solve_start_value(&mdp)));
    println!("| Way | ms | Growth | Solves |\n| solve | {solve_milliseconds:.1} | | 1 |");
    let builders = [Dams::build_with_builder, Dams::build_with_explore, Dams::build_with_events];
    for (name, build) in ["Builder", "explore", "events::build"].into_iter().zip(builders) {
        assert!((solve_start_value(&build(sizes[1])) - value).abs() < 1e-5, "{name} builds another model");
        let [small, large] = sizes.map(|dams| measure_milliseconds(|| build(dams)));
        println!("| {name} | {large:.1} | {:.0}x | {:.2} |", large / small, large / solve_milliseconds);
    }
}
