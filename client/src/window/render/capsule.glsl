// One quad for each capsule, cut to shape by each pixel's distance from its line.

uniform vec4 view;   // To clip space: a scale, then an offset.
uniform vec4 detail; // The size of a screen pixel in the world, and the `Shading`.

// In screen pixels: the offset from the middle, along the line and across it.
varying vec2 offset;
// In screen pixels: half the line's length, and the radius.
varying vec2 size;
varying vec4 fill;

#ifdef VERTEX

attribute vec2 corner;
attribute vec2 from;
attribute vec2 to;
attribute float radius;
attribute vec4 color;

// Anything smaller would flicker as it crosses from pixel to pixel.
const float SMALLEST = 0.6;

void main() {
    float pixel = detail.x;
    float span = distance(from, to);
    vec2 along = span > 0.0 ? (to - from) / span : vec2(1.0, 0.0);
    size = vec2(0.5 * span / pixel, max(radius / pixel, SMALLEST));
    offset = (2.0 * corner - 1.0) * (vec2(size.x, 0.0) + size.y + 0.5);
    fill = color / 255.0;

    vec2 point = 0.5 * (from + to) + pixel * (offset.x * along + offset.y * vec2(-along.y, along.x));
    gl_Position = vec4(point * view.xy + view.zw, 0.0, 1.0);
}

#else

// Lit from the upper left. The middle keeps the ball's own colour.
vec3 shaded(vec3 color, vec2 unit, float depth) {
    float shadow = smoothstep(0.62, 1.35, distance(unit, vec2(-0.24, -0.3)));
    float glint = 1.0 - smoothstep(0.05, 0.4, distance(unit, vec2(-0.36, -0.42)));
    float rim = clamp(1.3 - depth, 0.0, 1.0);
    return mix(color * (1.0 - 0.3 * shadow), vec3(1.0), 0.5 * glint) * (1.0 - 0.22 * rim);
}

vec3 outlined(vec3 color, float depth) {
    float width = min(max(0.7 / detail.x, 1.5), 0.4 * size.y);
    return color * clamp(depth - width + 0.5, 0.0, 1.0);
}

void main() {
    float depth = size.y - length(vec2(max(abs(offset.x) - size.x, 0.0), offset.y));
    vec3 color = fill.rgb;
    if (detail.y > 1.5) {
        color = outlined(color, depth);
    } else if (detail.y > 0.5) {
        color = mix(color, shaded(color, offset / size.y, depth), smoothstep(1.5, 4.0, size.y));
    }
    gl_FragColor = vec4(color, fill.a) * clamp(depth + 0.5, 0.0, 1.0);
}

#endif
