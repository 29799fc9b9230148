//! Value vectors in extended precision.

use certmdp_linalg::MinMax;
use certmdp_linalg::backend::zeros;

use super::quotient::Quotient;
use crate::bellman::two_sum;
use crate::exact_sum::ExactSum;

/// Each value is the exact sum of its words. The word count is a power of two.
#[derive(Clone, Default)]
pub(super) struct MultiwordVector {
    pub(super) high: Vec<f64>,
    pub(super) low: Vec<f64>,
    /// Words below `low`. Empty unless the values span more orders of magnitude than two words resolve.
    pub(super) tail: Vec<Vec<f64>>,
}

impl MultiwordVector {
    pub(super) fn new(high: Vec<f64>) -> Self {
        Self { low: zeros(high.len()), high, tail: Vec::new() }
    }

    /// `words` has at least two vectors.
    pub(super) fn from_words(words: &[Vec<f64>]) -> Self {
        Self { high: words[0].clone(), low: words[1].clone(), tail: words[2..].to_vec() }
    }

    /// The words, padded with zeros to `word_count`.
    pub(super) fn into_words(mut self, word_count: usize) -> impl Iterator<Item = Vec<f64>> {
        self.set_word_count(word_count);
        [self.high, self.low].into_iter().chain(self.tail)
    }

    pub(super) fn word_count(&self) -> usize {
        2 + self.tail.len()
    }

    pub(super) fn set_word_count(&mut self, word_count: usize) {
        self.tail.resize_with(word_count - 2, || zeros(self.high.len()));
    }

    pub(super) fn iter_words(&self, index: usize) -> impl Iterator<Item = f64> {
        [self.high[index], self.low[index]].into_iter().chain(self.tail.iter().map(move |word| word[index]))
    }

    /// The spacing of the representable numbers at the largest value.
    pub(super) fn compute_resolution(&self) -> f64 {
        MinMax::of(&self.high).magnitude() * f64::EPSILON.powi(self.word_count() as i32)
    }

    /// The sum of the magnitudes of the words below `low` at `index`.
    pub(super) fn sum_tail_magnitudes(&self, index: usize) -> f64 {
        self.tail.iter().fold(0.0, |sum, word| sum + word[index].abs())
    }

    /// The value at `index` minus the value at `base_index`.
    pub(super) fn compute_difference(&self, index: usize, base_index: usize) -> f64 {
        if self.sum_tail_magnitudes(index) + self.sum_tail_magnitudes(base_index) == 0.0 {
            return (self.high[index] - self.high[base_index]) + (self.low[index] - self.low[base_index]);
        }
        ExactSum::from_iter(self.iter_words(index).chain(self.iter_words(base_index).map(|word| -word)))
            .to_f64()
    }

    pub(super) fn add(&mut self, correction: &[f64]) {
        if self.tail.is_empty() {
            for ((high, low), &term) in self.high.iter_mut().zip(&mut self.low).zip(correction) {
                let (sum, error) = two_sum(*high, term);
                (*high, *low) = two_sum(sum, error + *low);
            }
            return;
        }
        for (index, &term) in correction.iter().enumerate() {
            let mut remainder = ExactSum::from_iter(self.iter_words(index).chain([term]));
            for word in [&mut self.high, &mut self.low].into_iter().chain(&mut self.tail) {
                word[index] = remainder.to_f64();
                remainder.add(-word[index]);
            }
        }
    }

    /// The values by node of `quotient`, from these values by state, without trailing words that are all zero.
    pub(super) fn gather(&self, quotient: &Quotient) -> Self {
        let mut tail: Vec<_> = self.tail.iter().map(|word| quotient.gather(word)).collect();
        while tail.pop_if(|word| word.iter().all(|&entry| entry == 0.0)).is_some() {}
        let mut gathered = Self { high: quotient.gather(&self.high), low: quotient.gather(&self.low), tail };
        gathered.set_word_count(gathered.word_count().next_power_of_two());
        gathered
    }

    /// Writes these values by node of `quotient` into `by_state`.
    pub(super) fn scatter(&self, quotient: &Quotient, by_state: &mut Self) {
        by_state.set_word_count(by_state.word_count().max(self.word_count()));
        quotient.scatter(&self.high, &mut by_state.high);
        quotient.scatter(&self.low, &mut by_state.low);
        for (word_index, output) in by_state.tail.iter_mut().enumerate() {
            match self.tail.get(word_index) {
                Some(word) => quotient.scatter(word, output),
                None => quotient.states.iter().for_each(|&state| output[state] = 0.0),
            }
        }
    }
}
