// What `ballpit.js` uses of miniquad's `gl.js`, which the build takes from that crate.

declare const canvas: HTMLCanvasElement;
/** OpenGL and the window's events, as wasm imports. */
declare const importObject: { env: WebAssembly.ModuleImports & { sapp_schedule_update(): void } };
/** If set, a frame is drawn only when `sapp_schedule_update` has asked for it. */
declare var blocking_event_loop: boolean;
declare var wasm_memory: WebAssembly.Memory;
declare var wasm_exports: {
  main(): void;
  focus(hasFocus: boolean): void;
  key_down(code: number, modifiers: number, isRepeat: boolean): void;
  key_up(code: number, modifiers: number): void;
  key_press(character: number): void;
};
/** miniquad's number for a `KeyboardEvent.code`. */
declare function into_sapp_keycode(code: string): number | undefined;
