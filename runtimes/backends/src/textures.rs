//! Which tensor stands for each texture of a shader, and which sampler for each of its samplers.

use cubecl::server::Handle;
use ruda_test_texels::{FACES, Sampler, Shape, View};
use ruda_test_wgsl::{Dimension, Shader, TextureBinding};

use crate::source::{Arguments, SourceError, Texture};

/// WebGPU's default limits on the width or height of a texture, on each side of a volume, and on layers.
const MAX_SIDE: u32 = 8192;
const MAX_VOLUME_SIDE: u32 = 2048;
const MAX_LAYERS: u32 = 256;

/// A texture that fits its binding.
pub(crate) struct Fitted {
    pub handle: Handle,
    pub view: View,
}

/// What is given to each of a shader's textures, and to each of its samplers. An error's text does not name the shader.
pub(crate) fn fit_textures(
    shader: &Shader,
    arguments: &Arguments,
) -> Result<(Vec<Fitted>, Vec<Sampler>), SourceError> {
    fn given<'a, T>(all: &'a [(String, T)], name: &str, kind: &str) -> Result<&'a T, SourceError> {
        let own = all.iter().find(|(own, _)| own == name).map(|(_, it)| it);
        own.ok_or_else(|| {
            SourceError::Wrong(format!("`{name}` is a {kind}, so give it with `.bind_{kind}(..)`"))
        })
    }
    let textures = shader
        .textures
        .iter()
        .map(|binding| fit(binding, given(&arguments.textures, &binding.name, "texture")?));
    let textures: Vec<Fitted> = textures.collect::<Result<_, _>>()?;
    let id = |texture: &Fitted| texture.handle.memory.descriptor().id;
    for (binding, texture) in shader.textures.iter().zip(&textures).filter(|(it, _)| it.is_written)
    {
        if textures.iter().filter(|other| id(other) == id(texture)).count() > 1 {
            return Err(SourceError::Wrong(format!(
                "`{}` is written, so no other texture may share its tensor",
                binding.name
            )));
        }
    }
    let samplers = shader.samplers.iter().map(|binding| {
        let (name, sampler) =
            (&binding.name, *given(&arguments.samplers, &binding.name, "sampler")?);
        match (binding.compares, sampler.compare) {
            (true, None) => Err(SourceError::Wrong(format!(
                "`{name}` is a `sampler_comparison`, so its sampler needs a `compare`"
            ))),
            (false, Some(_)) => Err(SourceError::Wrong(format!(
                "`{name}` is no `sampler_comparison`, so its sampler takes no `compare`"
            ))),
            _ => Ok(sampler),
        }
    });
    Ok((textures, samplers.collect::<Result<_, _>>()?))
}

fn fit(
    binding: &TextureBinding,
    Texture { tensor, format, mipmaps }: &Texture,
) -> Result<Fitted, SourceError> {
    let (name, axes, is_volume) =
        (&binding.name, binding.dimension.axes(), binding.dimension == Dimension::D3);
    let (extents, wrong) = (tensor.shape().to_vec(), |why| Err(SourceError::Wrong(why)));
    binding.check_format(*format).map_err(SourceError::Wrong)?;
    let leading = |axis: usize| {
        axes.len()
            .checked_sub(axis + 1)
            .map_or(1, |at| extents.get(at).map_or(0, |&it| it.try_into().unwrap_or(u32::MAX)))
    };
    let (size, levels) = mipmaps.unwrap_or((std::array::from_fn(leading), 1));
    let most = if is_volume { [MAX_VOLUME_SIDE; 3] } else { [MAX_SIDE, MAX_SIDE, MAX_LAYERS] };
    let unfit = |takes: String| {
        wrong(format!(
            "`{name}` takes {takes}, each of {} bytes, but was given {extents:?} of {}",
            format.bytes(),
            tensor.dtype
        ))
    };
    let by_axes =
        || format!("texels as [{}]", Vec::from_iter(axes.iter().rev().copied()).join(", "));
    if mipmaps.is_none() && extents.len() < axes.len() {
        return unfit(by_axes());
    } else if size.iter().zip(most).any(|(extent, most)| !(1..=most).contains(extent)) {
        return Err(SourceError::Refused(format!(
            "`{name}` would have the size {size:?}, and WebGPU takes from 1 to {most:?}"
        )));
    }
    check_shape(binding, size, levels)
        .map_err(|why| SourceError::Wrong(format!("`{name}` {why}")))?;

    let shape = Shape { size, levels, is_volume, block: [1; 2] };
    if extents.iter().product::<usize>() * tensor.dtype.size()
        != shape.blocks() as usize * format.bytes()
    {
        return unfit(mipmaps.map_or_else(by_axes, |_| {
            format!("{} texels in its {levels} levels", shape.blocks())
        }));
    }
    let mut packed = 1;
    for (&extent, &stride) in extents.iter().zip(tensor.strides().iter()).rev() {
        if extent > 1 && stride != packed {
            return wrong(format!(
                "`{name}` takes packed texels, but was given the strides {:?}",
                tensor.strides().to_vec()
            ));
        }
        packed *= extent;
    }
    Ok(Fitted {
        handle: tensor.handle.clone(),
        view: View { format: *format, levels: shape.each_level().collect() },
    })
}

/// Holds a size and a count of levels to WebGPU's rules. An `Err` is a clause.
fn check_shape(
    binding: &TextureBinding,
    size @ [width, height, slices]: [u32; 3],
    levels: u32,
) -> Result<(), String> {
    let dimension = binding.dimension;
    let longest = match dimension {
        _ if binding.is_storage() => 1,
        Dimension::D1 => 1,
        Dimension::D3 => width.max(height).max(slices),
        _ => width.max(height),
    };
    let most = longest.ilog2() + 1;
    let is_cubes = width == height
        && slices % FACES == 0
        && (dimension == Dimension::CubeArray || slices == FACES);
    match () {
        () if !(1..=most).contains(&levels) => {
            Err(format!("can have from 1 to {most} levels, and not {levels}"))
        }
        () if size[dimension.axes().len()..].iter().any(|&extent| extent != 1) => Err(format!(
            "has only the axes {:?}, but was given the size {size:?}",
            dimension.axes()
        )),
        () if dimension.is_cube() && !is_cubes => {
            Err(format!("takes six square layers for each cube, but was given the size {size:?}"))
        }
        () => Ok(()),
    }
}
