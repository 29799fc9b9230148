mod rates;

use std::ops::RangeInclusive;

use rates::{Measured, OUTPUT_TOKENS, PERIOD, PROMPT_TOKENS, TokenTimes};

use super::distributions::binomial;
use super::parameters::{AMOUNT, DISCOUNT, PROBABILITY, example};
use super::{check_size, to_names};
use crate::{Builder, Coordinates, Labels, Mdp, ModelError, Sense};

example! {
    /// A language-model server chooses between prefilling a waiting prompt and decoding its batch.
    ///
    /// A state is (waiting prompts, decoding requests). In each period the server acts, then a request may
    /// arrive, which is dropped if the queue is full. The cost is the requests in the system, plus penalties
    /// for drops and energy. The measures are `requests`, `completions`, `drops` and `energy` in joules.
    ///
    /// The defaults are the figures published with Pierre-Luc Bacon's book (`pierrelux/rlbook`), measured on
    /// one NVIDIA L4. The batch efficiency at 4 requests was fitted to one published cost. The two default lengths
    /// are nominal: they only say what the probabilities refer to. Measured rates replace the probabilities.
    Scheduler = "scheduler" {
        /// The most prompts that can wait.
        queue_cap: usize = 6 => 1..=1_000_000,
        /// The most requests that can be decoding.
        batch_cap: usize = 6 => 1..=100_000,
        /// The probability that a request arrives in 0.1 s.
        arrival: f64 = 0.07064523793151412 => PROBABILITY,
        /// The probability that 0.1 s of prefill finishes a prompt of 512 tokens.
        prefill: f64 = 0.14320607557310372 => PROBABILITY,
        /// The probability that 0.1 s of decoding finishes a lone request of 128 tokens.
        decode: f64 = 0.05933141821769705 => PROBABILITY,
        /// The cost of a dropped request.
        drop_penalty: f64 = 100.0 => AMOUNT,
        /// The cost of the energy of a period of prefill.
        energy_weight: f64 = 0.1 => AMOUNT,
        /// The seconds between two decisions.
        period: f64 = PERIOD => POSITIVE,
        /// The measured rate of requests, in place of `arrival`.
        arrivals_per_second: Measured = Measured::default() => ..,
        /// The mean length of a prompt.
        prompt_tokens: f64 = PROMPT_TOKENS => POSITIVE,
        /// The measured tokens per second of prefill, in place of `prefill`.
        prefill_speed: Measured = Measured::default() => ..,
        /// The mean length of an output.
        output_tokens: f64 = OUTPUT_TOKENS => POSITIVE,
        /// The measured seconds per token by batch size, such as `1:0.02,8:0.03`, in place of `decode`.
        token_seconds: TokenTimes = TokenTimes::default() => ..,
        /// The power drawn in prefill.
        prefill_watts: f64 = 64.2721920289855 => POSITIVE,
        /// The power drawn in decoding.
        decode_watts: f64 = 62.73990733688755 => POSITIVE,
        /// The power drawn when idle.
        idle_watts: f64 = 23.39 => 0.0..=1e15,
        /// The discount factor stored with the model.
        discount: f64 = 0.99 => DISCOUNT,
    }
}

const PREFILL: usize = 0;
const DECODE: usize = 1;
const IDLE: usize = 2;
/// A length, a time or a power.
const POSITIVE: RangeInclusive<f64> = 0.000001..=1e15;

impl Scheduler {
    fn build_model(&self) -> Result<Mdp, ModelError> {
        let (depth, width) = (self.queue_cap + 1, self.batch_cap + 1);
        let (n_pairs, remedy) = (3.0 * depth as f64 * width as f64, "queue_cap or batch_cap");
        let (probabilities, watts) =
            (self.compute_probabilities()?, [self.prefill_watts, self.decode_watts, self.idle_watts]);
        let mut size = 2.0 * n_pairs;
        let mut completion_distributions = Vec::new();
        for (batch, &probability) in probabilities.decode.iter().enumerate() {
            completion_distributions.push(binomial(batch, probability));
            size += 2.0 * depth as f64 * completion_distributions[batch].len() as f64;
            // With its unmerged outcome, each probability takes twice the memory to build.
            if batch % 64 == 0 || batch + 1 == probabilities.decode.len() {
                check_size(n_pairs, 2.0 * size, remedy)?;
            }
        }

        let mut builder = Builder::new(Sense::Minimize);
        let [requests, completions, drops, energy] =
            ["requests", "completions", "drops", "energy"].map(|name| builder.add_measure(name));
        let coordinates = || (0..depth).flat_map(|waiting| (0..width).map(move |batch| (waiting, batch)));
        let mut service_outcomes = Vec::new();
        for (state, (waiting, batch)) in coordinates().enumerate() {
            builder.check_growth(0)?;
            for action in [PREFILL, DECODE, IDLE] {
                // The states after service.
                match action {
                    PREFILL if waiting > 0 && batch < self.batch_cap => {
                        service_outcomes.extend([
                            (state - width + 1, probabilities.prefill),
                            (state, 1.0 - probabilities.prefill),
                        ]);
                    }
                    DECODE if batch > 0 => {
                        service_outcomes.extend(
                            completion_distributions[batch].iter().rev().map(|&(done, p)| (state - done, p)),
                        );
                    }
                    IDLE => service_outcomes.push((state, 1.0)),
                    _ => continue,
                }
                let mut pair = builder.pair(state, action);
                // Arrivals come first, so the same random number gives an arrival under every action (common
                // random numbers).
                for (arrives, arrival_probability) in
                    [(true, probabilities.arrival), (false, 1.0 - probabilities.arrival)]
                {
                    for &(served_state, probability) in &service_outcomes {
                        if arrives && served_state / width == self.queue_cap {
                            pair.paid_outcome(
                                served_state,
                                arrival_probability * probability,
                                self.drop_penalty,
                            )
                            .outcome_measure(drops, 1.0);
                        } else {
                            pair.outcome(
                                served_state + usize::from(arrives) * width,
                                arrival_probability * probability,
                            );
                        }
                        if action == DECODE {
                            pair.outcome_measure(completions, (state - served_state) as f64);
                        }
                    }
                }
                service_outcomes.clear();
                let request_count = (waiting + batch) as f64;
                pair.reward(request_count + self.energy_weight * watts[action] / watts[PREFILL]);
                pair.measure(requests, request_count).measure(energy, watts[action] * self.period);
            }
        }
        *builder.labels() = Labels {
            action_names: to_names(&["prefill", "decode", "idle"]),
            coordinates: Some(Coordinates {
                axes: vec!["waiting".into(), "decoding".into()],
                values: coordinates().flat_map(|(waiting, batch)| [waiting as i64, batch as i64]).collect(),
            }),
            start: vec![(0, 1.0)],
            discount: Some(self.discount),
            ..Labels::default()
        };
        builder.build()
    }
}
