// Terrain is solid or air, pixel by pixel. Blurring that a little, then cutting it where it is
// about half solid, rounds off the stairs and keeps the outline sharp at any zoom.

uniform vec4 view;   // To clip space: a scale, then an offset.
uniform vec4 detail; // A screen pixel in the world; a texel in the texture; the padding in texels.
uniform vec4 area;   // The world's corners of this chunk.

varying vec2 place;

#ifdef VERTEX

attribute vec2 corner;

void main() {
    place = (detail.z + corner * (area.zw - area.xy)) * detail.y;
    gl_Position = vec4(mix(area.xy, area.zw, corner) * view.xy + view.zw, 0.0, 1.0);
}

#else

uniform sampler2D image;

// In texels. With this blur and this cut, a line of single pixels still shows.
const float BLUR = 0.4;
const float CUT = 0.42;

void main() {
    float pixel = detail.x;
    float reach = clamp(0.25 * pixel, BLUR, detail.z - 1.0) * detail.y;
    vec4 blurred = 0.25 * (
        texture2D(image, place + vec2(-reach, -reach)) + texture2D(image, place + vec2(reach, -reach)) +
        texture2D(image, place + vec2(-reach, reach)) + texture2D(image, place + vec2(reach, reach)));

    float cut = clamp((blurred.a - CUT) / (0.8 * pixel) + 0.5, 0.0, 1.0);
    float cover = mix(cut, blurred.a, smoothstep(0.9, 1.4, pixel));
    gl_FragColor = vec4(blurred.rgb / max(blurred.a, 0.001), 1.0) * cover;
}

#endif
