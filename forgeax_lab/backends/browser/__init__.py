"""The WebGPU of the page that shows the notebook. The kernel records commands, and `page.js` runs them."""
