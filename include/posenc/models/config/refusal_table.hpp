// Model types that are refused by name. Not public.
#pragma once

#include <string_view>

#include "posenc/models/families/family.hpp"

namespace posenc::detail {

struct Refusal {
  std::string_view names{};
  std::string_view reason{};
};

namespace table {

// clang-format off
inline constexpr Refusal refusals[] = {  // NOLINT(modernize-avoid-c-arrays)
  {"bark blt clvp esmfold2 rag seamless_m4t seamless_m4t_v2 speecht5",
   "it is several transformers, each with position settings of its own"},
  {"pi0 pi05", "it is two transformers that drive a robot, each with position settings of its own"},
  {"blip_2_qformer blt_global_transformer blt_local_decoder blt_local_encoder blt_patcher clvp_decoder clvp_encoder "
   "deepseek_ocr2_encoder flava_multimodal_model idefics2_perceiver idefics_perciever instructblip_qformer "
   "instructblipvideo_qformer moshi_depth muse_glimmer_assistant qwen2_5_omni_dit qwen2_5_omni_talker "
   "qwen2_5_omni_token2wav qwen3_omni_moe_talker_code_predictor qwen3_omni_moe_talker_text",
   "it is one stage of a larger model, whose other stages decide its positions; read that model's config.json"},
  {"audioflamingo3_encoder fun_asr_nano_encoder gemma3n_audio gemma4_audio glmasr_encoder granite_speech_encoder "
   "granite_speech_plus_encoder moonshine_streaming_encoder pe_audio_encoder phi4_multimodal_audio "
   "qwen2_5_omni_audio_encoder qwen2_audio_encoder qwen3_asr_encoder qwen3_omni_moe_audio_encoder voxtral_encoder "
   "voxtral_realtime_encoder",
   "it is the audio tower of a larger model, and posenc describes only that model's text decoder"},
  {"deberta deberta-v2 sew-d", "posenc does not describe its disentangled relative attention"},
  {"fastspeech2_conformer fastspeech2_conformer_with_hifigan funnel nemotron3_5_asr nemotron_asr_streaming "
   "nemotron_asr_streaming_encoder parakeet_ctc parakeet_encoder parakeet_rnnt parakeet_tdt xlnet",
   "posenc does not describe the relative attention of Transformer-XL, which it uses"},
  {"granite_speech5_ctc granite_speech5_encoder vits wav2vec2-bert wav2vec2-conformer",
   "its attention learns relative positions, or rotates before the projections, which a model's description cannot say"},
  {"cpmant inkling2 inkling2_loop inkling2_loop_text inkling2_model inkling2_text inkling_mm_model inkling_text prophetnet",
   "its relative bias depends on the hidden states or on segments, and not on the distance alone"},
  {"data2vec-audio hubert sew unispeech unispeech-sat wav2vec2 wavlm",
   "its positions come from a convolution over the audio frames"},
  {"bros layoutlm layoutlmv2 layoutlmv3 layoutxlm lilt markuplm neomme tapas udop",
   "its positions include coordinates in a page, a table or a tree"},
  {"canine perceiver", "it attends over a shortened or latent sequence, whose positions are not those of its input"},
  {"reformer", "its position table is factored along two axes"},
  {"neucodec xcodec2", "it rotates by the number of the head, and not by the position"},
  {"hunyuan_vl hunyuan_vl_text", "its XD-RoPE gives the two channels of a pair different axes, which is not a rotation"},
  {"bailing_moe_v3_vl", "its M-RoPE has an order of axes that posenc does not know"},
  {"moondream3 moondream3_text", "it scales its queries and values by a learned function of the position"},
  {"step1", "its ALiBi grows with the square root of the distance"},
  {"PanguProMoEV2", "vLLM runs it without the base that its file gives, so the right base is not known"},
  {"falcon_mamba mamba mamba2 rwkv rwkv5 rwkv6 rwkv7 xlstm", "it has no attention, and so no position encoding"},
  {"fnet", "it mixes tokens by a Fourier transform, and has no attention"},
  {"dac encodec fastspeech2_conformer_hifigan higgs_audio_v2_tokenizer qwen2_5_omni_bigvgan speecht5_hifigan univnet "
   "vibevoice_acoustic_tokenizer vibevoice_acoustic_tokenizer_decoder vibevoice_acoustic_tokenizer_encoder xcodec",
   "it is a convolutional audio codec or vocoder, with no text model"},
  {"autoformer decision_transformer informer patchtsmixer patchtst time_series_transformer timesfm timesfm2_5",
   "it models time series, and is no text model"},
  {"gemma3n_vision pp_lcnet pp_lcnet_v3 sam3_geometry_encoder sam3_lite_text_geometry_encoder "
   "sam3_lite_text_mask_decoder sam3_mask_decoder sapiens2_head slanext",
   "it is a part of an image model, with no text model"},
  {"beit bit chmv2 conditional_detr convnext convnextv2 cvt d_fine dab-detr data2vec-vision deformable_detr deimv2 "
   "deit depth_anything depth_pro detr dinat dinov3_convnext donut-swin dpt edgetam edgetam_video efficientloftr "
   "efficientnet eomt eomt_dinov3 focalnet glpn hgnet_v2 hiera ijepa imagegpt levit lightglue lw_detr mask2former "
   "maskformer mgp-str mobilenet_v1 mobilenet_v2 mobilevit mobilevitv2 pixio poolformer prompt_depth_anything pvt "
   "pvt_v2 radio regnet resnet rf_detr rt_detr rt_detr_v2 sam sam2 sam2_video sam_hq sapiens2 segformer seggpt "
   "superglue superpoint swiftformer swin swin2sr swinv2 table-transformer textnet timesformer timm_backbone "
   "timm_wrapper upernet videomae vit_mae vit_msn vitdet vitmatte vitpose vivit vjepa2 yolos zoedepth",
   "it is an image or video model with no text model, and not one of the vision towers that posenc describes"},
  {"audio-spectrogram-transformer clap_audio_model", "its positions are those of patches in a spectrogram"},
  {"lxmert pix2struct pix2struct_text_model tvp vilt visual_bert",
   "posenc does not describe how it joins the positions of text and of images"},
};
// clang-format on

}  // namespace table

inline const Refusal* find_refusal(std::string_view name) {
  return find_row<Refusal>(table::refusals, name, &Refusal::names);
}

}  // namespace posenc::detail
