//! Values on their way through memory.

use super::graph::{Cell, Kind, NodeId, Overrun, Spot};
use super::state::Tracer;
use crate::event::{Batch, Change, Indexing, Now};
use crate::memory::unpack;
use crate::program::{AtomicOp, Instr, Scalar, Val};

/// One scalar of a batch: its unit, its place within its access and within the whole batch, and its bytes.
#[derive(Clone, Copy)]
struct Piece {
    unit: usize,
    lane: usize,
    number: usize,
    spot: Spot,
}

impl Tracer<'_> {
    #[inline]
    fn each_piece(&mut self, batch: &Batch, now: Now, mut visit: impl FnMut(&mut Self, Piece)) {
        let size = self.job.program().scalar_size(now.instr);
        batch.each(|access, byte| {
            let (unit, lanes) =
                (batch.agent(access).unit(self.job.hardware.plane_size), batch.size / size);
            for lane in 0..lanes {
                let spot = Spot {
                    region: batch.window.region as u16,
                    size: size as u8,
                    byte: (byte + lane * size) as u32,
                };
                visit(self, Piece { unit, lane, number: access * lanes + lane, spot });
            }
        });
    }

    /// The cells that a scalar touches. There are none in memory that the launch never writes.
    #[inline]
    fn cells(&mut self, Spot { region, size, byte }: Spot) -> &mut [Cell] {
        let (region, byte, allocations) =
            (usize::from(region), byte as usize, self.graph.cells.len());
        let Some((each, cells)) = self
            .graph
            .cells
            .get_mut(region)
            .or_else(|| self.cube.shared.get_mut(region - allocations))
        else {
            return &mut [];
        };
        cells.get_mut(byte / *each..(byte + usize::from(size)).div_ceil(*each)).unwrap_or_default()
    }

    #[inline]
    fn load(
        &mut self,
        Piece { unit, spot, .. }: Piece,
        ty: Option<Scalar>,
        index: Val,
    ) -> Option<NodeId> {
        let cells = self.cells(spot);
        let (first, is_one_write) = (
            cells.first().copied().unwrap_or_default(),
            cells.windows(2).all(|pair| pair[0] == pair[1]),
        );
        let store = first[1].checked_sub(1).map(|position| NodeId::new(position as usize));
        let before = self.job.allocations.get(usize::from(spot.region)).filter(|_| first[0] == 0);
        let shared = usize::from(spot.region).checked_sub(self.job.allocations.len());
        let shared = shared.map(|at| &self.job.program().memories[self.job.buffers.len() + at]);
        if first[0] == 0 && is_one_write && shared.is_some_and(|memory| memory.starts_zeroed) {
            let zero = self.add((Kind::Given(None), ty), unit, &[], None)?;
            self.graph.nodes[zero.position()].bits = Some(0);
            return Some(zero);
        }
        let bits = match store.map(|store| self.graph.node(store)) {
            Some(store) => store.bits.filter(|_| store.kind == Kind::Stored(spot)),
            None => {
                before.map(|before| unpack(&before.data[spot.byte as usize..], spot.size.into()))
            }
        };
        let (bits, index) = (bits.filter(|_| is_one_write), *self.held(index, unit));
        let id = match bits {
            Some(_) => self.add((Kind::Loaded(spot), ty), unit, &[store], self.loaded(index)),
            None => self.add((Kind::Unknown, ty), unit, &[], None),
        }?;
        self.graph.nodes[id.position()].bits = bits;
        Some(id)
    }

    /// Notes who wrote a scalar, and gives the `store` its bits from `bytes`.
    #[inline]
    fn wrote(&mut self, Piece { number, spot, .. }: Piece, store: Option<NodeId>, bytes: &[u8]) {
        let size = usize::from(spot.size);
        if let Some(store) = store {
            self.graph.nodes[store.position()].bits = Some(unpack(&bytes[number * size..], size));
        }
        let cell = [self.cube.position + 1, store.map_or(0, |store| store.position() as u32 + 1)];
        self.cells(spot).fill(cell);
    }

    #[inline]
    fn store(
        &mut self,
        Piece { unit, spot, .. }: Piece,
        ty: Option<Scalar>,
        value: Option<NodeId>,
        index: Val,
    ) -> Option<NodeId> {
        let index = *self.held(index, unit);
        let deciders = self.both(self.cube.deciders[unit], index);
        self.add((Kind::Stored(spot), ty), unit, &[value, self.cube.watched[unit]], deciders)
    }

    #[inline]
    pub(super) fn index(&mut self, indexing: &Indexing, now: Now) {
        let mut units = indexing.agents().map(|agent| agent.unit(self.job.hardware.plane_size));
        if self.graph.overruns.iter().all(|overrun| overrun.site != indexing.site)
            && let Some(unit) = units.find(|&unit| indexing.broken(now.registers, unit).is_some())
            && let Some(index) = self.used(now, indexing.index.at, None, unit)
        {
            self.graph.overruns.push(Overrun { site: indexing.site, index });
        }
    }

    #[inline]
    pub(super) fn read(&mut self, batch: &Batch, now: Now) {
        self.each_piece(batch, now, |this, piece| match now.instr {
            Instr::Load { ty, dst, address } => {
                *this.held(dst[piece.lane], piece.unit) =
                    this.load(piece, Some(*ty), address.index.at)
            }
            Instr::Copy(copy) => {
                let value = this.load(piece, None, copy.from.index.at);
                this.copied.push(value);
            }
            Instr::Matrix { op, .. } if let Some((fragment, tile)) = op.moved() => {
                let shape = this.job.program().fragments[fragment.0];
                this.fragment(fragment, piece.unit)[shape.element(tile, piece.number)] =
                    this.load(piece, Some(shape.ty), tile.address.index.at);
            }
            _ => {}
        });
    }

    #[inline]
    pub(super) fn write(&mut self, batch: &Batch, bytes: &[u8], now: Now) {
        if !self.is_following() && batch.window.region >= self.graph.cells.len() {
            return;
        }
        self.each_piece(batch, now, |this, piece| {
            let store = match now.instr {
                _ if !this.is_following() => None,
                Instr::Store { ty, src, address } => {
                    let value = this.used(now, src[piece.lane], Some(*ty), piece.unit);
                    this.store(piece, Some(*ty), value, address.index.at)
                }
                Instr::Copy(copy) => this.store(
                    piece,
                    None,
                    this.copied.get(piece.number).copied().flatten(),
                    copy.to.index.at,
                ),
                Instr::Matrix { op, .. } if let Some((fragment, tile)) = op.moved() => {
                    let shape = this.job.program().fragments[fragment.0];
                    let value =
                        this.fragment(fragment, piece.unit)[shape.element(tile, piece.number)];
                    this.store(piece, Some(shape.ty), value, tile.address.index.at)
                }
                _ => None,
            };
            this.wrote(piece, store, bytes);
        });
    }

    #[inline]
    pub(super) fn atomic(&mut self, batch: &Batch, Change { old, new }: Change, now: Now) {
        let Instr::Atomic(atomic) = now.instr else { return };
        let (ty, index) = (Some(atomic.ty), atomic.address.index.at);
        self.each_piece(batch, now, |this, piece| {
            let Piece { unit, lane, number, spot } = piece;
            let bytes = number * usize::from(spot.size)..(number + 1) * usize::from(spot.size);
            let writes = match atomic.op {
                AtomicOp::Load => false,
                AtomicOp::CompareExchange => old[bytes.clone()] != new[bytes],
                _ => true,
            };
            if !this.is_following() {
                return if writes {
                    this.wrote(piece, None, new)
                };
            }
            let read = this.load(piece, ty, index);
            atomic.dst.get(lane).into_iter().for_each(|&dst| *this.held(dst, unit) = read);
            if let Some(&compare) = atomic.compare.get(lane) {
                let compare = this.used(now, compare, ty, unit);
                let both = this.both(compare, read);
                this.cube.deciders[unit] = this.both(this.cube.deciders[unit], both);
                if let Some(exchanged) = atomic.exchanged {
                    *this.held(exchanged, unit) =
                        this.computed(Scalar::Bool, unit, &[read, compare]);
                }
            }
            if writes {
                let mut value = this.used(now, atomic.operands[lane], ty, unit);
                if let AtomicOp::Update(_) = atomic.op {
                    value = this.computed(atomic.ty, unit, &[read, value]);
                }
                let store = this.store(piece, ty, value, index);
                this.wrote(piece, store, new);
            }
        });
    }
}
