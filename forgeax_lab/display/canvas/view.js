// The page's half of the canvas. It follows rendercanvas's renderview.js, which turns input into events.
/* global BaseRenderView */

class View extends BaseRenderView {
  constructor (stream, el) {
    const wrapper = el.appendChild(document.createElement('div'))
    wrapper.className = 'renderview-wrapper is-resizable'
    const canvas = document.createElement('canvas')
    canvas.className = 'fx-canvas'
    canvas.style.touchAction = 'none'
    super(canvas, wrapper)
    this.stream = stream
    this.context = canvas.getContext('2d', { alpha: false })
    this.status = el.appendChild(document.createElement('pre'))
    this.status.className = 'fx-canvas-status'
    this.overlay = wrapper.appendChild(document.createElement('div'))
    this.overlay.className = 'fx-canvas-overlay'
    this.update()
  }

  update () {
    const model = this.stream.model
    this.setLogicalSize(...model.get('_page_size'))
    this.setCursor(model.get('_cursor'))
    this.status.textContent = model.get('_status')
  }

  paint (bitmap, overlay) {
    const canvas = this.context.canvas
    if (canvas.width !== bitmap.width || canvas.height !== bitmap.height) {
      canvas.width = bitmap.width
      canvas.height = bitmap.height
    }
    this.context.drawImage(bitmap, 0, 0)
    this.overlay.textContent = overlay
    canvas.dispatchEvent(new Event('fx-frame', { bubbles: true }))
  }

  onEvent (event) {
    if (event.type === 'show' || event.type === 'hide') {
      this.visible = event.type === 'show'
      this.stream.report()
    } else if (event.type !== 'close' && (event.type !== 'resize' || event.width * event.height > 0)) {
      this.stream.send(event)
    }
  }
}

class Stream {
  constructor (model) {
    this.model = model
    this.page = Math.random().toString(36).slice(2)
    this.views = new Set()
    this.shown = 0
    this.stop = new AbortController()
    const options = { signal: this.stop.signal, capture: true }
    model.on('msg:custom', (message, buffers) => this.receive(message, buffers))
    for (const name of ['_page_size', '_cursor', '_status']) {
      model.on(`change:${name}`, () => this.views.forEach(view => view.update()))
    }
    document.addEventListener('visibilitychange', () => this.report(), options)
    window.addEventListener('pagehide', () => this.send({ type: 'views', page: this.page, visible: false }), options)
    // A resting canvas wakes when any widget is touched, since its draw function may read that widget.
    for (const name of ['pointerdown', 'pointermove', 'pointerup', 'keydown', 'input', 'change']) {
      document.addEventListener(name, event => {
        const idle = name === 'pointermove' && !event.buttons
        const touched = event.target.closest?.('.jupyter-widgets') || (name === 'pointermove' && this.dragging)
        if (name === 'pointerdown') this.dragging = !!touched
        if (touched && !idle && this.visible && event.timeStamp > (this.poked ?? -1e9) + 150) {
          this.poked = event.timeStamp
          this.send({ type: 'poke' })
        }
      }, options)
    }
  }

  send (message) {
    try { this.model.send(message) } catch { /* the kernel has gone */ }
  }

  report () {
    this.visible = !document.hidden && [...this.views].some(view => view.visible)
    this.send({ type: 'views', page: this.page, visible: this.visible })
  }

  async receive ({ index, mimetype, overlay }, [data]) {
    try {
      const bitmap = await createImageBitmap(new Blob([data], { type: mimetype }))
      if (index < this.shown) return bitmap.close()
      this.shown = index
      this.last?.close()
      this.last = bitmap
      this.views.forEach(view => view.paint(bitmap, overlay))
    } finally {
      this.send({ type: 'shown', index })
    }
  }
}

export default () => {
  let stream
  return {
    initialize ({ model }) {
      stream = new Stream(model)
      return () => stream.stop.abort()
    },
    render ({ el }) {
      const view = new View(stream, el)
      stream.views.add(view)
      if (stream.last) view.paint(stream.last, '')
      return () => {
        stream.views.delete(view)
        view.close()
        stream.report()
      }
    }
  }
}
