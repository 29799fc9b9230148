//! Ranks as threads. A rank that makes a different call from the others fails instead of deadlocking.

use std::sync::Mutex;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use certmdp::cluster::Exchange;

/// Whether it belongs to a gather, and its bytes.
type Packet = (bool, Vec<u8>);

struct ThreadCommunicator {
    rank: usize,
    senders: Vec<Sender<Packet>>,
    receivers: Vec<Mutex<Receiver<Packet>>>,
}

impl ThreadCommunicator {
    fn receive(&self, rank: usize, is_gather: bool, buffer: &mut [u8]) {
        let (kind, bytes) =
            self.receivers[rank].lock().unwrap().recv_timeout(Duration::from_secs(300)).unwrap();
        assert_eq!((kind, bytes.len()), (is_gather, buffer.len()), "the ranks made mismatched calls");
        buffer.copy_from_slice(&bytes);
    }
}

impl Exchange for ThreadCommunicator {
    fn rank(&self) -> usize {
        self.rank
    }

    fn ranks(&self) -> usize {
        self.senders.len()
    }

    fn gather(&self, local: &[u8], all: &mut [u8]) {
        self.senders.iter().for_each(|sender| sender.send((true, local.to_vec())).unwrap());
        all.chunks_mut(local.len()).enumerate().for_each(|(rank, buffer)| self.receive(rank, true, buffer));
    }

    fn trade(&self, sends: &[(usize, &[u8])], receives: &mut [(usize, &mut [u8])]) {
        for &(rank, bytes) in sends {
            assert!(rank != self.rank && !bytes.is_empty());
            self.senders[rank].send((false, bytes.to_vec())).unwrap();
        }
        receives.iter_mut().for_each(|(rank, buffer)| self.receive(*rank, false, buffer));
    }
}

/// Each rank's result.
pub fn run_on_ranks<T: Send>(ranks: usize, work: impl Fn(&dyn Exchange) -> T + Sync) -> Vec<T> {
    let mut communicators: Vec<_> = (0..ranks)
        .map(|rank| ThreadCommunicator { rank, senders: Vec::new(), receivers: Vec::new() })
        .collect();
    for writer in 0..ranks {
        for reader in 0..ranks {
            let (sender, receiver) = channel();
            communicators[writer].senders.push(sender);
            communicators[reader].receivers.push(receiver.into());
        }
    }
    std::thread::scope(|scope| {
        let work = &work;
        let running: Vec<_> =
            communicators.into_iter().map(|communicator| scope.spawn(move || work(&communicator))).collect();
        running.into_iter().map(|rank| rank.join().unwrap()).collect()
    })
}
