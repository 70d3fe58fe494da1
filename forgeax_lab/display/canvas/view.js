// The page's half of the canvas. It follows rendercanvas's renderview.js, which turns input into events.
/* global BaseRenderView */

function add (parent, tag, className) {
  return parent.appendChild(Object.assign(document.createElement(tag), { className }))
}

function download (href) {
  Object.assign(document.createElement('a'), { href, download: 'canvas.png' }).click()
}

class View extends BaseRenderView {
  constructor (stream, el) {
    // Until a frame comes, the saved picture below stands in for the canvas.
    const holder = add(el, 'div', 'fx-canvas-holder fx-waiting')
    const wrapper = add(holder, 'div', 'renderview-wrapper is-resizable')
    const canvas = Object.assign(document.createElement('canvas'), { className: 'fx-canvas' })
    super(canvas, wrapper)
    Object.assign(this, { stream, holder, context: canvas.getContext('2d', { alpha: false }) })
    this.status = add(el, 'pre', 'fx-canvas-status')
    this.note = add(el, 'pre', 'fx-canvas-note')
    this.hint = add(wrapper, 'div', 'fx-canvas-hint')
    this.overlay = add(wrapper, 'div', 'fx-canvas-overlay')
    this.buttons = add(wrapper, 'div', 'fx-canvas-buttons')
    this.toggle = this.button('', () => stream.send({ type: this.toggle.textContent }))
    this.button('step', () => stream.send({ type: 'step' }))
    // A moving picture comes as JPEG, so then only the kernel has its true pixels.
    this.button('save', () => stream.exact ? download(canvas.toDataURL()) : stream.send({ type: 'save', page: stream.page }))
    this.update()
  }

  button (textContent, onclick) {
    return Object.assign(add(this.buttons, 'button', ''), { textContent, onclick })
  }

  update () {
    const model = this.stream.model
    if (`${this.size}` !== `${model.get('_page_size')}`) this.setLogicalSize(...this.size = model.get('_page_size'))
    this.setCursor(model.get('_cursor'))
    this.status.textContent = model.get('_status')
    this.note.textContent = model.get('_note')
    this.hint.textContent = model.get('_zooms') ? 'click, then scroll to zoom' : ''
    this.toggle.textContent = model.get('_paused') || model.get('_status') ? 'play' : 'pause'
    this.buttons.hidden = !model.get('_buttons')
  }

  paint (image, at, [width, height]) {
    const canvas = this.context.canvas
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height })
    this.context.drawImage(image, ...at)
    if (!this.live) {
      this.live = add(this.holder, 'style', '')
      this.live.textContent = this.stream.model.get('_still_style')
      this.holder.classList.remove('fx-waiting')
    }
    canvas.dispatchEvent(new Event('fx-frame', { bubbles: true }))
  }

  onEvent (event) {
    if (event.type === 'show' || event.type === 'hide') {
      this.visible = event.type === 'show'
      this.stream.report()
    } else if (event.type === 'resize') {
      // Only a drag of the corner changes the style. The page's layout and zoom must not change the picture.
      const [width, height] = ['width', 'height'].map(side => parseFloat(this.sizeElement.style[side]))
      if (Math.abs(width - this.size[0]) + Math.abs(height - this.size[1]) >= 2) this.stream.send({ type: 'resize', width, height })
    } else if (event.type !== 'close') {
      this.stream.send(event)
    }
  }
}

class Stream {
  constructor (model) {
    this.model = model
    this.page = globalThis.forgeaxPage ??= Math.random().toString(36).slice(2)
    this.views = new Set()
    this.painted = Promise.resolve()
    this.rate = { since: -Infinity, frames: 0 }
    this.stop = new AbortController()
    const options = { signal: this.stop.signal, capture: true }
    model.on('msg:custom', (message, buffers) => this.receive(message, buffers))
    for (const name of ['_page_size', '_cursor', '_status', '_note', '_zooms', '_paused', '_buttons']) {
      model.on(`change:${name}`, () => this.views.forEach(view => view.update()))
    }
    window.addEventListener(`fx-present-${model.get('_name')}`, ({ detail }) => this.present(detail), options)
    document.addEventListener('visibilitychange', () => this.report(), options)
    window.addEventListener('online', () => this.report(), options)
    window.addEventListener('pagehide', () => this.send({ type: 'views', page: this.page, visible: false }), options)
    // The kernel sees a widget's value change by itself. A button has none, but its handler may change the picture.
    document.addEventListener('click', event => {
      if (this.visible && event.target.closest?.('.jupyter-widgets')) this.send({ type: 'poke' })
    }, options)
  }

  send (message) {
    try { this.model.send(message) } catch { /* the kernel has gone */ }
  }

  // The kernel answers with a whole frame.
  report () {
    this.visible = !document.hidden && [...this.views].some(view => view.visible)
    this.send({ type: 'views', page: this.page, visible: this.visible })
  }

  // It changes twice a second while frames come, and loses its rate when they stop.
  caption (text, isFrame = true) {
    const show = words => this.views.forEach(view => { view.overlay.textContent = words })
    const rate = this.rate
    const elapsed = performance.now() - rate.since
    clearTimeout(rate.rest)
    if (!isFrame) return show(text)
    rate.frames++
    if (elapsed > 500) {
      show(text && elapsed < 1000 ? `${Math.round(1000 * rate.frames / elapsed)} frames/s; ${text}` : text)
      Object.assign(rate, { since: performance.now(), frames: 0 })
    }
    if (text) rate.rest = setTimeout(() => show(text), 600)
  }

  // The server's socket holds frames back behind a small message until TCP acknowledges that, which takes 40 ms
  // unless the page has something to say. So it says something when a frame is overdue.
  expectNext () {
    const now = performance.now()
    const gap = now - this.received
    this.usual = gap < 100 ? 0.9 * (this.usual ?? gap) + 0.1 * gap : this.usual
    this.received = now
    clearTimeout(this.overdue)
    if (gap < 100) this.overdue = setTimeout(() => this.send({ type: 'nudge' }), this.usual + 10)
  }

  // A frame from the browser backend, which never left the page.
  present ({ image, index, confirm, overlay, done }) {
    this.caption(overlay)
    Object.assign(this, { index: undefined, exact: true, last: { index, done } })
    this.views.forEach(view => view.paint(image, [0, 0], [image.width, image.height]))
    if (confirm) done().then(() => this.send({ type: 'shown', index }))
  }

  receive (message, [data]) {
    if ('index' in message) {
      this.patch(message, data)
    } else if ('overlay' in message) {
      this.painted.then(() => this.caption(message.overlay, false))
    } else if (message.download === this.page) {
      const url = URL.createObjectURL(new Blob([data], { type: 'image/png' }))
      download(url)
      setTimeout(() => URL.revokeObjectURL(url), 60000)
    } else if ('probe' in message) {
      // The kernel misses a confirmation. Either that or a frame was lost, or this page is slow.
      if (this.last?.index !== message.probe) return this.report()
      this.last.done().then(() => this.send({ type: 'shown', index: message.probe }))
    }
  }

  // A frame is a patch on the ones before it, so they decode side by side and paint in order.
  patch ({ index, confirm, type, at, size, overlay, urgent, exact }, data) {
    if (index !== this.index + 1 && this.index !== undefined) this.report()
    this.index = index
    if (!this.visible) return
    this.last = { index, done: () => this.painted }
    this.expectNext()
    const decoding = createImageBitmap(new Blob([data], { type }))
    if (urgent) this.urgent = index
    this.painted = this.painted.then(async () => {
      if (confirm) this.send({ type: 'shown', index })
      const image = await decoding
      // Two frames that come together get a screen refresh each, unless they are far behind or input is waiting.
      if (this.index - index < 2 && !(this.urgent >= index)) await this.refreshed
      this.caption(overlay)
      this.exact = exact
      this.views.forEach(view => view.paint(image, at, size))
      image.close()
      this.refreshed = new Promise(resolve => { requestAnimationFrame(resolve); setTimeout(resolve, 40) })
    }).catch(error => console.error(error))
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
      return () => {
        stream.views.delete(view)
        view.close()
        stream.report()
      }
    }
  }
}
