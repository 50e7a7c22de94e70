//! Time, order, ports and randomness.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use ruda_test::stepping::{Context, Network, Node, NodeResult, run};

use super::{MS, Noise, chain, device, leaky, noisy_chain, read, share, simulator, stepped};

#[test]
fn a_leaky_integrator_gives_its_known_answer() {
    let run = run(Network::new(&device()).node("n", leaky(&device(), 0.1))).with_input("n.u", 1.0);
    let (x, sent) = stepped(run, 100).read_with_time("n.x").unwrap();
    assert!((x.get::<f64>(&[]) - (1.0 - (-1f64).exp())).abs() < 1e-14);
    assert_eq!(sent, Some(100_000_000));
}

#[test]
fn a_chain_equals_the_host_s_loop_to_the_last_bit() {
    let (mut a, mut b) = (0.0, 0.0);
    for _ in 0..50 {
        a += share(MS, 0.01) * (1.0 - a);
        b += share(MS, 0.01) * (a - b);
    }
    let last = |client| read(&stepped(run(chain(&client)).with_input("a.u", 1.0), 50), "b.x");
    assert_eq!(last(simulator()).to_bits(), b.to_bits());
    // A real compiler may fuse the multiplication and the addition.
    assert!((last(device()) - b).abs() < 1e-14);
}

#[test]
fn the_order_decides_which_step_s_value_is_read() {
    let b_after = |order: &[&str]| {
        let mut run = run(chain(&device())).with_input("a.u", 1.0).with_input("b.u", 0.0);
        run.step_nodes(MS, order).unwrap();
        (read(&run, "a.x"), read(&run, "b.x"))
    };
    let once = share(MS, 0.01);
    assert_eq!(
        [b_after(&["a", "b"]), b_after(&["b", "a"]), b_after(&["a", "b", "a"])],
        [(once, once * once), (once, 0.0), (once, once * once)]
    );
}

type Log = Rc<RefCell<Vec<String>>>;

/// Notes its name, the time and its `dt`, in milliseconds.
#[derive(Debug)]
struct Witness(&'static str, Log);

impl Node for Witness {
    fn update(&mut self, context: &mut Context) -> NodeResult {
        self.1.borrow_mut().push(format!(
            "{}@{}+{}",
            self.0,
            context.now() / 1_000_000,
            context.dt().as_millis()
        ));
        Ok(())
    }

    fn shutdown(&mut self) -> NodeResult {
        self.1.borrow_mut().push(format!("{} ends", self.0));
        Ok(())
    }
}

fn witnesses(log: &Log) -> Network {
    let inner = Network::new(&device())
        .node("y", Witness("y", log.clone()))
        .node("x", Witness("x", log.clone()));
    Network::new(&device())
        .node("z", Witness("z", log.clone()))
        .nest("in", inner)
        .node("inner", Witness("a", log.clone()))
}

#[test]
fn nodes_update_in_tree_order_each_with_its_own_dt() {
    let log = Log::default();
    let mut run = run(witnesses(&log));
    let taken = || log.take().join(" ");
    assert_eq!((taken(), run.timer().now()), (String::new(), 0));
    run.step(Duration::ZERO).unwrap();
    assert_eq!(taken(), "");
    run.step_nodes(2 * MS, &["inner", "in"]).unwrap();
    assert_eq!(taken(), "a@2+2 y@2+2 x@2+2");
    run.step(3 * MS).unwrap();
    assert_eq!(taken(), "z@5+5 y@5+3 x@5+3 a@5+3");
    run.step_nodes(MS, &["in.x"]).unwrap();
    run.step(Duration::ZERO).unwrap();
    assert_eq!(taken(), "x@6+1 z@6+1 y@6+1 a@6+1");
    run.shutdown().unwrap();
    assert_eq!(taken(), "z ends y ends x ends a ends");
}

#[test]
fn runs_that_share_a_timer_share_a_time_axis() {
    let log = Log::default();
    let one = |name| Network::new(&device()).node("n", Witness(name, log.clone()));
    let mut first = stepped(run(one("first")), 1);
    let mut second = run(one("second")).with_timer(first.timer());
    second.step(2 * MS).unwrap();
    first.step(MS).unwrap();
    assert_eq!(log.take().join(" "), "first@1+1 second@3+2 first@4+3");
    assert_eq!(second.timer().now(), 4_000_000);
}

#[test]
fn a_port_knows_when_its_value_was_sent() {
    let mut run = run(chain(&device())).with_input("a.u", 1.0);
    assert_eq!(run.read_with_time("a.u").unwrap().1, None);
    assert!(run.read("a.x").unwrap_err().to_string().contains("no value yet"));
    run.step(MS).unwrap();
    let earlier = run.read("a.x").unwrap();
    run.write("a.u", 2.0).unwrap();
    run.step(MS).unwrap();
    assert_eq!(
        ["a.u", "b.u"].map(|port| run.read_with_time(port).unwrap().1),
        [Some(1_000_000), Some(2_000_000)]
    );
    assert_eq!((read(&run, "a.u"), earlier.get::<f64>(&[])), (2.0, share(MS, 0.01)));
}

#[test]
fn each_node_s_generator_derives_from_the_seed_and_its_path() {
    let draws = |seed| {
        let run = stepped(
            run(Network::new(&device()).node("other", Noise).node("noise", Noise)).with_seed(seed),
            3,
        );
        [read(&run, "noise.out"), read(&run, "other.out")]
    };
    assert!(draws(1) == draws(1) && draws(1)[0] != draws(2)[0] && draws(1)[0] != draws(1)[1]);
    assert_eq!(read(&stepped(run(noisy_chain()).with_seed(1), 3), "noise.out"), draws(1)[0]);
    insta::assert_snapshot!(draws(1)[0], @r"0.26939804583450744");
}
