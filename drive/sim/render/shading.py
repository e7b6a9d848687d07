"""The colour of each pixel, from the faces that own its samples.

Spots of one material wait in a queue until there are enough, and are then coloured in short plain
loops that the compiler can vectorise. Those loops also run over a queue's unused places. Numbers
are cast because Numba would otherwise widen them to 64 bits.
"""
# Numba infers the types here, and they are not Python's.
# mypy: disable-error-code="no-untyped-def"

import numpy as np
from numba import float32, int32, uint64

from drive.sim.render.compiling import compiled, inner
from drive.sim.render.raster import DIRT_AT, FINISH_BITS, NEARNESS_AT, SUN_AT, U_AT, V_AT, texel
from drive.sim.render.textures import NOISE_PX, NOISE_UNIT, OTHER, PLAIN

SPOTS = 64
_REALS = (
    "x y w u v u_blur v_blur dirt sun weight "  # as the face gives them; a blur is a pixel's span
    "across down upper_left upper_right lower_left lower_right "  # between four texels
    "patch grain gain share height red green blue"
)
QUEUE = np.dtype(
    [(name, "f4", SPOTS) for name in _REALS.split()]
    + [(name, "u4", SPOTS) for name in ("pixel", "left", "right", "top", "bottom")]
    + [("count", "u8")],
    align=True,
)
FINISH_MASK = 2**FINISH_BITS - 1
CANOPY_WITHIN_M = 80.0
ZERO, HALF, ONE = np.float32(0), np.float32(0.5), np.float32(1)


@inner
def _unit(value):
    return min(max(value, ZERO), ONE)


@inner
def _mix(first, second, share):
    return first + (second - first) * share


@inner
def _cover(queue, colour):
    """Lay a colour over each spot, by its `share`."""
    red, green, blue = colour[0], colour[1], colour[2]
    for at in range(SPOTS):
        share = queue.share[at]
        queue.red[at] = _mix(queue.red[at], red, share)
        queue.green[at] = _mix(queue.green[at], green, share)
        queue.blue[at] = _mix(queue.blue[at], blue, share)


@inner
def _between_texels(queue, at):
    upper = _mix(queue.upper_left[at], queue.upper_right[at], queue.across[at])
    lower = _mix(queue.lower_left[at], queue.lower_right[at], queue.across[at])
    return _mix(upper, lower, queue.down[at])


@inner
def _texels(tiles, blur):
    """The two texels round a place, in the copy whose texels are about `blur` wide."""
    span = np.float32(min(blur * float32(0.8 * NOISE_PX) + ONE, float32(NOISE_PX)))
    halvings = (span.view(np.int32) >> 23) - 127  # the exponent, as log2 does not vectorise
    size = int32(np.uint32(NOISE_PX) >> np.uint32(halvings))
    place = (tiles - np.floor(tiles)) * float32(size) + HALF
    second = int32(place)
    return size + (second - 1 & size - 1), size + (second & size - 1), place - float32(second)


@inner
def _noise(queue, patterns, noise, shift):
    """The pattern at each spot's (u, v), into `grain`."""
    per_u, per_v, kind = ONE / noise.across_m, ONE / noise.along_m, uint64(noise.kind)
    for at in range(SPOTS):
        queue.left[at], queue.right[at], queue.across[at] = _texels(
            queue.u[at] * per_u + shift, queue.u_blur[at] * per_u
        )
        queue.top[at], queue.bottom[at], queue.down[at] = _texels(
            queue.v[at] * per_v + shift * float32(7), queue.v_blur[at] * per_v
        )
    pattern = patterns[kind]
    for at in range(queue.count):
        left, right, top, bottom = queue.left[at], queue.right[at], queue.top[at], queue.bottom[at]
        queue.upper_left[at], queue.upper_right[at] = pattern[top, left], pattern[top, right]
        queue.lower_left[at], queue.lower_right[at] = pattern[bottom, left], pattern[bottom, right]
    for at in range(SPOTS):
        queue.grain[at] = _between_texels(queue, at) * float32(1 / NOISE_UNIT)


@inner
def _paint(queue, band):
    """Each spot gets the share of the band's colour that its pixel covers."""
    from_m, to_m, per_m, painted = band.from_m, band.to_m, ONE / band.period_m, band.share
    slant, opacity = band.slant, band.opacity
    for at in range(SPOTS):
        u, u_blur = abs(queue.u[at]), queue.u_blur[at]
        across = max(min(u + HALF * u_blur, to_m) - max(u - HALF * u_blur, from_m), ZERO)
        blur = (queue.v_blur[at] + slant * u_blur) * per_m + float32(1e-3)
        start = (queue.v[at] + slant * u) * per_m - HALF * blur
        start -= np.floor(start)
        whole = np.floor(start + blur)
        along = whole * painted + min(start + blur - whole, painted) - min(start, painted)
        queue.share[at] = _unit(opacity * across * along / (u_blur * blur))
    _cover(queue, band.colour)


@inner
def _surface(queue, material, light, patterns, stencils):
    """Each spot's own colour and `gain`, before it is lit."""
    if material.contrast:
        _noise(queue, patterns, material.patches, light.noise_shift)
    usual, contrast, roughness = material.other_share, material.contrast, material.roughness
    red, green, blue = material.colour[0], material.colour[1], material.colour[2]
    for at in range(SPOTS):
        queue.patch[at] = queue.grain[at]
        queue.share[at] = _unit(usual + contrast * queue.grain[at])
        queue.red[at], queue.green[at], queue.blue[at] = red, green, blue
    if roughness:
        _noise(queue, patterns, material.grain, light.noise_shift)
    for at in range(SPOTS):
        queue.gain[at] = max(ONE + roughness * queue.grain[at], float32(0.1))
    if material.stencil:
        for at in range(queue.count):
            value = texel(stencils, material.stencil, queue.u[at], queue.v[at] * material.repeats)
            queue.share[at] = ONE if value & OTHER else queue.share[at]
            queue.gain[at] *= float32(value & OTHER - 1) * float32(1 / PLAIN) if value else ONE
    _cover(queue, material.other)
    for number in range(3):
        if material.bands[number].to_m > 0:
            _paint(queue, material.bands[number])
    raggedness = light.raggedness
    for at in range(SPOTS):
        queue.share[at] = _unit(queue.dirt[at] + raggedness * (queue.grain[at] + queue.patch[at]))
    _cover(queue, light.dirt)


@inner
def _row(table, row, at):
    return table[row, at], table[row, at + 1], table[row, at + 2]


@inner
def _on(plane, x, y):
    return plane[0] * x + plane[1] * y + plane[2]


@inner
def _shadow(queue, clearance_m, light, patterns, shadows, to_shadow):
    """Take the shade out of each spot's `sun`. Its (u, v) become its place under the sun."""
    east, north, up = _row(to_shadow, 0, 0), _row(to_shadow, 1, 0), _row(to_shadow, 2, 0)
    eye_east, eye_north, last = to_shadow[0, 3], to_shadow[1, 3], float32(len(shadows) - 2)
    (cell_m, west_m, south_m), mapped = _row(to_shadow, 3, 0), int32(0)
    for at in range(SPOTS):
        x, y, w = queue.x[at], queue.y[at], queue.w[at]
        column, row = _on(east, x, y) * w + eye_east, _on(north, x, y) * w + eye_north
        queue.u[at], queue.v[at] = column * cell_m + west_m, row * cell_m + south_m
        queue.u_blur[at] = queue.v_blur[at] = w * w * float32(0.003)
        inside = (min(column, row) > ZERO) & (max(column, row) < last)
        mapped = int32(mapped | int32(inside))
        queue.height[at] = _on(up, x, y) * w + (clearance_m if inside else float32(1e6))
        column, row = min(max(column, ZERO), last), min(max(row, ZERO), last)
        queue.left[at], queue.across[at] = int32(column), column - np.floor(column)
        queue.top[at], queue.down[at] = int32(row), row - np.floor(row)
    for at in range(queue.count if mapped else uint64(0)):  # the sky is beyond the map
        left, top = uint64(queue.left[at]), uint64(queue.top[at])
        right, bottom = left + uint64(1), top + uint64(1)
        queue.upper_left[at], queue.upper_right[at] = shadows[top, left], shadows[top, right]
        queue.lower_left[at], queue.lower_right[at] = shadows[bottom, left], shadows[bottom, right]
    for at in range(SPOTS):
        height = queue.height[at]
        queue.upper_left[at] = ONE if queue.upper_left[at] < height else ZERO
        queue.upper_right[at] = ONE if queue.upper_right[at] < height else ZERO
        queue.lower_left[at] = ONE if queue.lower_left[at] < height else ZERO
        queue.lower_right[at] = ONE if queue.lower_right[at] < height else ZERO
        queue.sun[at] *= _unit(float32(2) * _between_texels(queue, at) - HALF)
    level = light.canopy_level
    if level > -3:
        _noise(queue, patterns, light.canopy, ZERO)
        for at in range(SPOTS):
            open_sky = _unit(float32(6) * (queue.grain[at] - level))
            queue.sun[at] *= open_sky if queue.w[at] < float32(CANOPY_WITHIN_M) else ONE


@inner
def _light(queue, haze_m, light):
    ambient = light.ambient[0], light.ambient[1], light.ambient[2]
    direct = light.sun[0], light.sun[1], light.sun[2]
    for at in range(SPOTS):
        gain, sun = queue.gain[at], queue.sun[at]
        queue.red[at] = min(queue.red[at] * gain * (ambient[0] + sun * direct[0]), float32(255))
        queue.green[at] = min(queue.green[at] * gain * (ambient[1] + sun * direct[1]), float32(255))
        queue.blue[at] = min(queue.blue[at] * gain * (ambient[2] + sun * direct[2]), float32(255))
        queue.share[at] = queue.w[at] / (queue.w[at] + haze_m)
    _cover(queue, light.haze)


@compiled
def _colour(queue, material, light, patterns, stencils, shadows, to_shadow, sums):
    _surface(queue, material, light, patterns, stencils)
    # A cut-out turns to face the sun as well, and would shade half of itself.
    clearance_m = float32(1.2 if material.stencil else 0.15)
    _shadow(queue, clearance_m, light, patterns, shadows, to_shadow)
    _light(queue, material.haze_m, light)
    for at in range(queue.count):
        pixel, weight = queue.pixel[at], queue.weight[at]
        sums[pixel, 0] += weight * queue.red[at]
        sums[pixel, 1] += weight * queue.green[at]
        sums[pixel, 2] += weight * queue.blue[at]
    queue.count = 0


@inner
def _join(queue, faces, face, count, left, y, samples_across):
    """That many spots, side by side from `left`."""
    first, nearness, sun = queue.count, _row(faces, face, NEARNESS_AT), faces[face, SUN_AT]
    u_plane, v_plane = _row(faces, face, U_AT), _row(faces, face, V_AT)
    dirt_plane = _row(faces, face, DIRT_AT)
    for step in range(count):
        at, x = first + step, left + float32(int32(step))
        w = ONE / max(_on(nearness, x, y), float32(1e-5))
        u, v, span = _on(u_plane, x, y) * w, _on(v_plane, x, y) * w, w * samples_across
        u_blur = max(abs(u_plane[0] - u * nearness[0]), abs(u_plane[1] - u * nearness[1]))
        v_blur = max(abs(v_plane[0] - v * nearness[0]), abs(v_plane[1] - v * nearness[1]))
        queue.x[at], queue.y[at], queue.w[at], queue.u[at], queue.v[at] = x, y, w, u, v
        queue.u_blur[at], queue.v_blur[at] = u_blur * span + float32(1e-4), v_blur * span
        queue.dirt[at], queue.sun[at] = _on(dirt_plane, x, y) * w, sun
    queue.count = first + count


@inner
def _sharing(four, owner):
    """A bit for each sample that has this owner's material."""
    upper = ((four[0] ^ owner) & FINISH_MASK == 0) + 2 * ((four[1] ^ owner) & FINISH_MASK == 0)
    lower = ((four[2] ^ owner) & FINISH_MASK == 0) + 2 * ((four[3] ^ owner) & FINISH_MASK == 0)
    return upper + 4 * lower


# For each set of a pixel's samples: the first of them, their share, and their middle's x and y.
_MEMBERS = np.arange(16)[:, None] >> np.arange(4) & 1
_FIRST, _WEIGHTS = _MEMBERS.argmax(axis=1).astype("u1"), _MEMBERS.mean(axis=1, dtype="f4")
_MIDDLES = (_MEMBERS @ [[0, 0], [1, 0], [0, 1], [1, 1]] / _MEMBERS.sum(1).clip(1)[:, None]).astype(
    "f4"
)


@inner
def _haze(sums, pixel, weight, light):
    """For the sliver between the floor and the sky, which no face owns."""
    for channel in range(3):
        sums[pixel, channel] += weight * light.haze[channel]


@inner
def _by_runs(owners, faces, materials, queues, shared):
    """With one sample a pixel, neighbours that share a face join the queue together."""
    height, width = uint64(owners.shape[0]), uint64(owners.shape[1])
    for y in range(height):
        x = uint64(0)
        while x < width:
            owner, end = owners[y, x], x + uint64(1)
            if owner < 0:
                _haze(shared[-1], y * width + x, ONE, shared[0])
            else:
                finish = uint64(owner & FINISH_MASK)
                queue = queues[finish]
                first, most = queue.count, min(x + uint64(SPOTS) - queue.count, width)
                while end < most and owners[y, end] == owner:
                    end += uint64(1)
                for step in range(end - x):
                    queue.pixel[first + step], queue.weight[first + step] = (
                        y * width + x + step,
                        ONE,
                    )
                face = uint64(owner >> FINISH_BITS)
                _join(queue, faces, face, end - x, float32(int32(x)), float32(int32(y)), ONE)
                if queue.count == SPOTS:
                    _colour(queue, materials[finish], *shared)
            x = end


@inner
def _by_fours(owners, faces, materials, queues, shared):
    """With four samples a pixel, each material among them is coloured once."""
    one, pixel = uint64(1), uint64(0)
    for y in range(uint64(0), uint64(owners.shape[0]), uint64(2)):
        for x in range(uint64(0), uint64(owners.shape[1]), uint64(2)):
            four = owners[y, x], owners[y, x + one], owners[y + one, x], owners[y + one, x + one]
            waiting = uint64(15)
            while waiting:
                first = uint64(_FIRST[waiting])
                owner = owners[y + (first >> one), x + (first & one)]
                members = uint64(_sharing(four, owner))
                waiting ^= members
                if owner < 0:
                    _haze(shared[-1], pixel, _WEIGHTS[members], shared[0])
                    continue
                finish = uint64(owner & FINISH_MASK)
                queue = queues[finish]
                queue.pixel[queue.count], queue.weight[queue.count] = pixel, _WEIGHTS[members]
                _join(
                    queue, faces, uint64(owner >> FINISH_BITS), one,
                    float32(int32(x)) + _MIDDLES[members, 0],
                    float32(int32(y)) + _MIDDLES[members, 1], float32(2),
                )  # fmt: skip
                if queue.count == SPOTS:
                    _colour(queue, materials[finish], *shared)
            pixel += one


@compiled
def shade(
    owners, samples, faces, materials, lights, patterns, stencils, shadows, to_shadow, queues, sums
):
    """A pixel has 1 or 2 `samples` each way."""
    shared = lights[0], patterns, stencils, shadows, to_shadow, sums
    if samples == 1:
        _by_runs(owners, faces, materials, queues, shared)
    else:
        _by_fours(owners, faces, materials, queues, shared)
    for finish in range(len(materials)):
        if queues[finish].count:
            _colour(queues[finish], materials[finish], *shared)
