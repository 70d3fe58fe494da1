// Runs the kernel's batches on this page's WebGPU. The kernel has checked them. An operation is a name, a device's
// number and arguments, in which {"$": n} is the n-th object; a command is the name of a WebGPU method and its arguments.

const PART_BYTES = 2 << 20 // a message of 10 MiB would close the socket
const SCOPES = ['validation', 'out-of-memory', 'internal']
const described = error => ({ kind: error.constructor.name, message: error.message ?? String(error) })
const happened = (target, name) => new Promise((resolve, reject) => {
  target.addEventListener(name, resolve, { once: true })
  target.addEventListener('error', () => reject(new Error(target.error?.message)), { once: true })
})

class Page {
  constructor (model) {
    this.model = model
    this.id = globalThis.forgeaxPage ??= Math.random().toString(36).slice(2)
    this.copy = Math.random().toString(36).slice(2)
    this.reset()
  }

  reset () {
    for (const number of this.objects?.keys() ?? []) this.free(number)
    Object.assign(this, { objects: new Map(), owners: new Map(), queue: Promise.resolve() })
    Object.assign(this, { batch: 0, missed: null, sent: 0, kept: [] })
  }

  say (message, buffers) {
    try { this.model.send({ page: this.id, from: this.copy, ...message }, undefined, buffers) } catch { /* the kernel has gone */ }
  }

  // What must arrive is numbered, and kept until the kernel has it.
  send (message, buffers) {
    this.kept.push([{ ...message, number: ++this.sent }, buffers])
    this.say(...this.kept.at(-1))
  }

  // Of two tabs, the one that is looked at answers first.
  greet () {
    setTimeout(() => this.say({ type: 'here' }), document.hasFocus() ? 0 : document.hidden ? 400 : 100)
  }

  status (expected) {
    this.say({ type: 'status', expected, batch: this.batch, sent: this.sent })
  }

  receive ({ to, taken, ping, again, batch, confirm }, [text, data]) {
    if (to === null) return this.greet()
    if (to !== this.copy) return
    this.kept = this.kept.filter(([{ number }]) => number > taken)
    if (again) return this.kept.forEach(kept => this.say(...kept))
    if (ping !== undefined) return this.status(ping)
    if (batch !== this.batch + 1) {
      if (batch > this.batch && this.missed !== this.batch) this.status(batch)
      this.missed = this.batch
      return
    }
    this.batch = batch
    const operations = JSON.parse(new TextDecoder().decode(text))
    this.queue = this.queue.then(() => this.run(operations, data, batch, confirm))
  }

  live (value) {
    if (value === null || typeof value !== 'object') return value
    if (Array.isArray(value)) return value.map(item => this.live(item))
    if ('$' in value) return this.objects.get(value.$)
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, this.live(item)]))
  }

  // An error goes to the first question that is asked of its device in the same batch, or else to that device.
  async run (operations, data, batch, confirm) {
    const bytes = (start, length) => new Uint8Array(data?.buffer ?? 0, (data?.byteOffset ?? 0) + start, length)
    const thrown = new Map()
    const check = async number => {
      const [first] = thrown.get(number) ?? []
      if (!thrown.delete(number)) return
      const errors = await Promise.all(SCOPES.map(() => this.objects.get(number)?.popErrorScope().catch(() => null)))
      return errors.find(Boolean) ?? first
    }
    const used = new Set()
    for (const operation of operations) {
      if (operation[0] === 'release') {
        for (const number of operation[1]) {
          this.report(number, check(number))
          this.free(number)
        }
        continue
      }
      const ticket = operation[0] === 'ask' ? operation.splice(0, 2)[1] : null
      const [name, number, ...rest] = operation
      const device = this.objects.get(number)
      if (device) used.add(device)
      if (ticket !== null) {
        this.answer(ticket, check(number), (async () => this[name](device, { number, bytes }, ...rest))())
        continue
      }
      if (!device) continue
      if (!thrown.has(number)) {
        thrown.set(number, [])
        for (const scope of SCOPES) device.pushErrorScope(scope)
      }
      try {
        const result = this[name](device, { number, bytes }, ...rest)
        if (result instanceof Promise) await result
      } catch (error) {
        thrown.get(number).push(error)
      }
    }
    for (const number of [...thrown.keys()]) this.report(number, check(number))
    if (confirm) Promise.allSettled([...used].map(device => device.queue.onSubmittedWorkDone())).then(() => this.send({ type: 'done', done: batch }))
  }

  report (number, checked) {
    checked.then(error => error && this.send({ type: 'error', device: number, error: described(error) }))
  }

  async answer (ticket, checked, asked) {
    try {
      const [earlier, value] = await Promise.all([checked, asked.catch(async error => { throw await checked ?? error })])
      if (earlier) throw earlier
      if (!(value instanceof ArrayBuffer)) return this.send({ type: 'reply', ticket, value })
      let start = 0
      for (; start + PART_BYTES < value.byteLength; start += PART_BYTES) this.send({ type: 'part', ticket }, [value.slice(start, start + PART_BYTES)])
      this.send({ type: 'reply', ticket }, value.byteLength ? [value.slice(start)] : [])
    } catch (error) {
      this.send({ type: 'reply', ticket, error: described(error) })
    }
  }

  keep (owner, number, object) {
    this.objects.set(number, object)
    this.owners.set(number, owner.number)
  }

  // A device is only dropped: after its destroy(), Chromium may find no adapter again.
  free (number) {
    const object = this.objects.get(number)
    this.objects.delete(number)
    this.owners.delete(number)
    if (object?.queue) {
      for (const [other, owner] of this.owners) if (owner === number) this.free(other)
    } else if (object instanceof HTMLVideoElement) {
      URL.revokeObjectURL(object.src)
    } else {
      (object?.destroy ?? object?.close)?.call(object)
    }
  }

  play (encoder, commands) {
    let target = encoder
    for (const [name, ...rest] of commands) {
      if (name === 'endComputePass' || name === 'endRenderPass') {
        target.end()
        target = encoder
      } else {
        const result = target[name](...this.live(rest))
        if (name === 'beginComputePass' || name === 'beginRenderPass') target = result
      }
    }
    return encoder.finish()
  }

  // The operations.

  async adapter (_, __, options) {
    const adapter = await navigator.gpu?.requestAdapter(options)
    if (!adapter) return null
    const { vendor, architecture, description, isFallbackAdapter } = adapter.info
    const limits = {}
    for (const name in adapter.limits) limits[name] = adapter.limits[name]
    const software = !!(isFallbackAdapter ?? adapter.isFallbackAdapter) || architecture === 'swiftshader'
    return { info: { vendor, architecture, description }, software, features: [...adapter.features], limits, agent: navigator.userAgent }
  }

  // An adapter gives only one device, so each device asks for its own.
  async open (_, { number }, options, descriptor) {
    const adapter = await navigator.gpu.requestAdapter(options)
    if (!adapter) throw new Error('the adapter is gone')
    const device = await adapter.requestDevice(descriptor)
    device.lost.then(({ reason, message }) => this.send({ type: 'lost', device: number, reason, message }))
    device.onuncapturederror = ({ error }) => this.report(number, Promise.resolve(error))
    this.objects.set(number, device)
  }

  async compile (device, owner, number, method, descriptor) {
    if (method !== 'createShaderModule') return this.keep(owner, number, await device[`${method}Async`](this.live(descriptor)))
    device.pushErrorScope('validation')
    const module = device.createShaderModule(descriptor)
    const [error, info] = await Promise.all([device.popErrorScope(), module.getCompilationInfo()])
    if (error && !info.messages.some(({ type }) => type === 'error')) throw error
    this.keep(owner, number, module)
    return info.messages.map(({ message, type, lineNum, linePos, length }) => ({ message, type, lineNum, linePos, length }))
  }

  create (device, owner, number, method, descriptor) {
    const given = this.live(descriptor)
    this.keep(owner, number, (method === 'createView' ? given.texture : device)[method](given))
  }

  bundle (device, owner, number, descriptor, commands) {
    this.keep(owner, number, this.play(device.createRenderBundleEncoder(descriptor), commands))
  }

  submit (device, _, lists) {
    device.queue.submit(lists.map(commands => this.play(device.createCommandEncoder(), commands)))
  }

  writeBuffer (device, { bytes }, number, offset, ...run) {
    device.queue.writeBuffer(this.objects.get(number), offset, bytes(...run))
  }

  writeTexture (device, { bytes }, place, layout, size, ...run) {
    device.queue.writeTexture(this.live(place), bytes(...run), layout, size)
  }

  // A range of a mapping can be asked for only once.
  async map (_, __, number, mode, offset, size) {
    const buffer = this.objects.get(number)
    await buffer.mapAsync(mode, offset, size)
    buffer.range = { offset, memory: buffer.getMappedRange(offset, size) }
    return buffer.range.memory.slice(0)
  }

  writeMapped (_, { bytes }, number, offset, ...run) {
    const buffer = this.objects.get(number)
    buffer.range ??= { offset: 0, memory: buffer.getMappedRange() }
    new Uint8Array(buffer.range.memory).set(bytes(...run), offset - buffer.range.offset)
  }

  unmap (_, __, number) {
    Object.assign(this.objects.get(number), { range: null }).unmap()
  }

  destroy (_, __, number) { this.objects.get(number).destroy() }

  done (device) { return device.queue.onSubmittedWorkDone() }

  pass () {}

  picture (device, texture) {
    const format = texture.format.replace('-srgb', '')
    if (!texture.surface) {
      texture.surface = new OffscreenCanvas(texture.width, texture.height).getContext('webgpu')
      texture.surface.configure({ device, format, usage: GPUTextureUsage.COPY_DST | GPUTextureUsage.RENDER_ATTACHMENT, alphaMode: 'opaque' })
    }
    const encoder = device.createCommandEncoder()
    encoder.copyTextureToTexture({ texture }, { texture: texture.surface.getCurrentTexture() }, [texture.width, texture.height])
    device.queue.submit([encoder.finish()])
    return texture.surface.canvas.transferToImageBitmap()
  }

  async png (device, _, number) {
    const image = this.picture(device, this.objects.get(number))
    const canvas = new OffscreenCanvas(image.width, image.height)
    canvas.getContext('bitmaprenderer').transferFromImageBitmap(image)
    return (await canvas.convertToBlob()).arrayBuffer()
  }

  async surface (device, _, number) {
    device.pushErrorScope('validation')
    this.picture(device, this.objects.get(number)).close()
    const error = await device.popErrorScope()
    if (error) throw error
  }

  // The canvas's own module listens for this.
  present (device, _, number, canvas, header) {
    const image = this.picture(device, this.objects.get(number))
    window.dispatchEvent(new CustomEvent(`fx-present-${canvas}`, { detail: { ...header, image, done: () => device.queue.onSubmittedWorkDone() } }))
    image.close()
  }

  async video (_, owner, number, ...run) {
    const video = Object.assign(document.createElement('video'), { muted: true, preload: 'auto' })
    this.keep(owner, number, video)
    video.src = URL.createObjectURL(new Blob([owner.bytes(...run)]))
    return happened(video, 'loadeddata').then(() => video.videoWidth && Number.isFinite(video.duration) ? [video.videoWidth, video.videoHeight, video.duration] : null, () => null)
  }

  async frame (_, owner, number, source, seconds) {
    const video = this.objects.get(source)
    const sought = happened(video, 'seeked')
    video.currentTime = seconds
    await sought
    this.keep(owner, number, new VideoFrame(video))
  }
}

export default {
  initialize ({ model }) {
    const page = new Page(model)
    const leave = () => page.say({ type: 'bye', why: 'its page was reloaded or closed' })
    model.on('msg:custom', (message, buffers) => page.receive(message, buffers))
    window.addEventListener('pagehide', leave)
    page.greet()
    return () => {
      window.removeEventListener('pagehide', leave)
      leave()
      page.reset()
    }
  }
}
