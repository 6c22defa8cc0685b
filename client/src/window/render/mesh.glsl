// egui's triangles.

uniform vec4 view; // To clip space: a scale, then an offset.

varying vec2 place;
varying vec4 tint;

#ifdef VERTEX

attribute vec2 position;
attribute vec2 uv;
attribute vec4 color;

void main() {
    place = uv;
    tint = color / 255.0;
    gl_Position = vec4(position * view.xy + view.zw, 0.0, 1.0);
}

#else

uniform sampler2D image;

void main() {
    gl_FragColor = tint * texture2D(image, place);
}

#endif
