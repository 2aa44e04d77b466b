#pragma once

#include "host/identity.h"

namespace sandboxd {

// Files that never change, which each sandbox links into a lower layer of its own. That layer lies
// above the source of one overlay. The files are removed with this object.
struct LayerTemplate {
  std::string folder;
  // kProjectLayer or kGitLayer.
  std::string overlay;

  LayerTemplate(std::string scratch, std::string overlay_name)
      : folder(std::move(scratch)), overlay(std::move(overlay_name)) {}
  LayerTemplate(const LayerTemplate&) = delete;
  LayerTemplate& operator=(const LayerTemplate&) = delete;
  ~LayerTemplate();
};

// Makes `layer` hold the template's files and no others. With no template, it empties the layer.
Result<> fill_layer(const std::string& layer, const LayerTemplate* files, const Identity& identity);

}  // namespace sandboxd
