title: "spacy-xmrc: teach a reader a new language"
description: >-
  Self-training for extractive question answering. Override any variable on the command line:
  `spacy project run selftrain . --vars.target my.json --vars.lang th --vars.dev ""`.

vars:
  # starter, starter-mbert, a Hugging Face checkpoint or encoder, or a pipeline
  model: starter
  lang: ko
  # Labelled questions in any language, to train on first. A bare encoder needs them. A reader
  # does not, and a set as small as assets/sample/source.en.json makes it worse.
  source: ""
  # Questions in the target language; any answers in the file are ignored
  target: assets/sample/target.${vars.lang}.json
  # Gold answers in the target language, or "" for none. The name follows `lang`, so that the
  # Korean sample never chooses the model for another language.
  dev: assets/sample/dev.${vars.lang}.json
  # A few labelled questions in the target language, or ""; spacy xmrc suggest picks some
  gold: ""
  # auto suits the language; `spacy xmrc evaluate --help` lists the others
  scheme: auto
  rounds: 2
  config: configs/default.cfg
  # auto, a GPU's number, or -1 for the CPU
  gpu: auto
  # Starts the steps that train or answer. For every GPU: "torchrun --nproc-per-node gpu"
  launcher: python
  name: xmrc
  version: 0.1.0
  # For the paper workflow
  paper_model: google-bert/bert-base-multilingual-cased
  paper_config: configs/paper.cfg
  paper_data: assets
  # For the unanswerable workflow. docs/how-to/reproduce-papers.md has the study's values.
  study_train: assets/sample/source.en.json
  # "" sets a fifth of study_train aside
  study_dev: ""
  study_lang: en
  # Twins per training question; 0 for data that has unanswerable questions already
  study_twins: 1
  study_config: configs/default.cfg
  monolingual: distilbert/distilbert-base-cased-distilled-squad
  multilingual: starter
  # For the translation workflow, which also reads model, lang and dev
  translator: facebook/m2m100_418M
  # A model for the answers, if the translator is a file
  translator_rest: ""
  # Labelled questions in the target language; "" takes half of dev's articles
  translation_train: ""
  # Labelled English questions, for the mixed baseline
  translation_source: assets/sample/source.en.json
  # The bare encoder of `model`
  translation_encoder: FacebookAI/xlm-roberta-base
  # all, or some of the names in scripts/translation.py with commas between
  translation_systems: all
  # For the starter and starter-large workflows
  starter_base: FacebookAI/xlm-roberta-base
  starter_large: FacebookAI/xlm-roberta-large
  # A directory of converted data sets to read instead of the assets; see scripts/starters/sources.py
  starter_sources: ""

directories: [corpus, metrics, packages, training]

assets:
  - dest: assets/sample
    description: "A model-written English and Korean sample, included in the repository"
  - dest: assets/documents
    description: "Model-written documents with marked fields, included in the repository"
  - dest: assets/squad/train-v1.1.json
    url: https://rajpurkar.github.io/SQuAD-explorer/dataset/train-v1.1.json
    checksum: "981b29407e0affa3b1b156f72073b945"
    description: "SQuAD 1.1 training set (Rajpurkar et al., CC BY-SA 4.0)"
    extra: true
  - dest: assets/squad/dev-v1.1.json
    url: https://rajpurkar.github.io/SQuAD-explorer/dataset/dev-v1.1.json
    checksum: "3e85deb501d4e538b6bc56f786231552"
    description: "SQuAD 1.1 dev set (Rajpurkar et al., CC BY-SA 4.0)"
    extra: true
  - dest: assets/squad/train-v2.0.json
    url: https://rajpurkar.github.io/SQuAD-explorer/dataset/train-v2.0.json
    checksum: "62108c273c268d70893182d5cf8df740"
    description: "SQuAD 2.0 training set (Rajpurkar et al., CC BY-SA 4.0)"
    extra: true
  - dest: assets/squad/dev-v2.0.json
    url: https://rajpurkar.github.io/SQuAD-explorer/dataset/dev-v2.0.json
    checksum: "246adae8b7002f8679c027697b0b7cf8"
    description: "SQuAD 2.0 dev set (Rajpurkar et al., CC BY-SA 4.0)"
    extra: true
  - dest: assets/drcd/train.json
    url: https://raw.githubusercontent.com/DRCKnowledgeTeam/DRCD/b944790de5af02c5fbb7cd9cb1473d27d169eebf/DRCD_training.json
    description: "DRCD training set (Shao et al., CC BY-SA 3.0)"
    extra: true
  - dest: assets/drcd/dev.json
    url: https://raw.githubusercontent.com/DRCKnowledgeTeam/DRCD/b944790de5af02c5fbb7cd9cb1473d27d169eebf/DRCD_dev.json
    description: "DRCD dev set (Shao et al., CC BY-SA 3.0)"
    extra: true
  - dest: assets/drcd/test.json
    url: https://raw.githubusercontent.com/DRCKnowledgeTeam/DRCD/b944790de5af02c5fbb7cd9cb1473d27d169eebf/DRCD_test.json
    description: "DRCD test set (Shao et al., CC BY-SA 3.0)"
    extra: true
  - dest: assets/cmrc2018/train.json
    url: https://raw.githubusercontent.com/ymcui/cmrc2018/c0eb1b6ba219847457e6af3180da722bbeb656af/squad-style-data/cmrc2018_train.json
    description: "CMRC 2018 training set (Cui et al., CC BY-SA 4.0)"
    extra: true
  - dest: assets/cmrc2018/dev.json
    url: https://raw.githubusercontent.com/ymcui/cmrc2018/c0eb1b6ba219847457e6af3180da722bbeb656af/squad-style-data/cmrc2018_dev.json
    description: "CMRC 2018 dev set (Cui et al., CC BY-SA 4.0)"
    extra: true
  - dest: assets/korquad/train.json
    url: https://korquad.github.io/dataset/KorQuAD_v1.0_train.json
    description: "KorQuAD 1.0 training set (Lim, Kim and Lee, CC BY-ND 2.0 KR)"
    extra: true
  - dest: assets/korquad/dev.json
    url: https://korquad.github.io/dataset/KorQuAD_v1.0_dev.json
    description: "KorQuAD 1.0 dev set (Lim, Kim and Lee, CC BY-ND 2.0 KR)"
    extra: true
  - dest: assets/xquad
    git:
      repo: https://github.com/google-deepmind/xquad
      branch: master
      path: ""
    description: "XQuAD in 12 languages (Artetxe, Ruder and Yogatama, CC BY-SA 4.0)"
    extra: true
  - dest: assets/MLQA_V1.zip
    url: https://dl.fbaipublicfiles.com/MLQA/MLQA_V1.zip
    description: "MLQA (Lewis et al., CC BY-SA 3.0); unpack it in assets/ to score on it"
    extra: true
  # The other data sets of the starter workflows. docs/how-to/train-multilingual-readers.md credits them.
  - dest: assets/cmrc2018/trial.json
    url: https://raw.githubusercontent.com/ymcui/cmrc2018/c0eb1b6ba219847457e6af3180da722bbeb656af/squad-style-data/cmrc2018_trial.json
    extra: true
  - dest: assets/starter/arcd.json
    url: https://raw.githubusercontent.com/husseinmozannar/SOQAL/b40416c76b2691bd44913eed04504873139dc843/data/arcd.json
    extra: true
  - dest: assets/starter/enelpi-0.json
    url: https://raw.githubusercontent.com/okanvk/Turkish-Reading-Comprehension-Question-Answering-Dataset/dbe28d1a306909c3286d8d3368364f9334d22a20/data/2020-enelpi-squad-dataset/1299-1451/train_data.json
    extra: true
  - dest: assets/starter/enelpi-1.json
    url: https://raw.githubusercontent.com/okanvk/Turkish-Reading-Comprehension-Question-Answering-Dataset/dbe28d1a306909c3286d8d3368364f9334d22a20/data/2020-enelpi-squad-dataset/1451-1579/train_data.json
    extra: true
  - dest: assets/starter/enelpi-2.json
    url: https://raw.githubusercontent.com/okanvk/Turkish-Reading-Comprehension-Question-Answering-Dataset/dbe28d1a306909c3286d8d3368364f9334d22a20/data/2020-enelpi-squad-dataset/1451-1579/test_data.json
    extra: true
  - dest: assets/starter/enelpi-3.json
    url: https://raw.githubusercontent.com/okanvk/Turkish-Reading-Comprehension-Question-Answering-Dataset/dbe28d1a306909c3286d8d3368364f9334d22a20/data/2020-enelpi-squad-dataset/1579-1792/train_data_v1.json
    extra: true
  - dest: assets/starter/enelpi-4.json
    url: https://raw.githubusercontent.com/okanvk/Turkish-Reading-Comprehension-Question-Answering-Dataset/dbe28d1a306909c3286d8d3368364f9334d22a20/data/2020-enelpi-squad-dataset/1579-1792/train_data_v2.json
    extra: true
  - dest: assets/starter/enelpi-5.json
    url: https://raw.githubusercontent.com/okanvk/Turkish-Reading-Comprehension-Question-Answering-Dataset/dbe28d1a306909c3286d8d3368364f9334d22a20/data/2020-enelpi-squad-dataset/1792-1922/train_data.json
    extra: true
  - dest: assets/starter/enelpi-6.json
    url: https://raw.githubusercontent.com/okanvk/Turkish-Reading-Comprehension-Question-Answering-Dataset/dbe28d1a306909c3286d8d3368364f9334d22a20/data/2020-enelpi-squad-dataset/1792-1922/test_data.json
    extra: true
  - dest: assets/starter/faquad.json
    url: https://raw.githubusercontent.com/liafacom/faquad/4aa7272e652e9257aaa0ef352244a0dc2ae1d554/data/dataset.json
    extra: true
  - dest: assets/starter/iapp.zip
    url: https://raw.githubusercontent.com/iapp-technology/iapp-wiki-qa-dataset/f1211ad487cd4e4db6250b8d9b46d75ff298e176/squad_format/data.zip
    extra: true
  - dest: assets/starter/jaquad-dev-0.json
    url: https://raw.githubusercontent.com/SkelterLabsInc/JaQuAD/23f5d72cc273c49b35e2d9efe0f51757aa1770bd/data/dev/jaquad_dev_0000.json
    extra: true
  - dest: assets/starter/jaquad-dev-1.json
    url: https://raw.githubusercontent.com/SkelterLabsInc/JaQuAD/23f5d72cc273c49b35e2d9efe0f51757aa1770bd/data/dev/jaquad_dev_0001.json
    extra: true
  - dest: assets/starter/jaquad-train-0.json
    url: https://raw.githubusercontent.com/SkelterLabsInc/JaQuAD/23f5d72cc273c49b35e2d9efe0f51757aa1770bd/data/train/jaquad_train_0000.json
    extra: true
  - dest: assets/starter/jaquad-train-1.json
    url: https://raw.githubusercontent.com/SkelterLabsInc/JaQuAD/23f5d72cc273c49b35e2d9efe0f51757aa1770bd/data/train/jaquad_train_0001.json
    extra: true
  - dest: assets/starter/jaquad-train-2.json
    url: https://raw.githubusercontent.com/SkelterLabsInc/JaQuAD/23f5d72cc273c49b35e2d9efe0f51757aa1770bd/data/train/jaquad_train_0002.json
    extra: true
  - dest: assets/starter/jaquad-train-3.json
    url: https://raw.githubusercontent.com/SkelterLabsInc/JaQuAD/23f5d72cc273c49b35e2d9efe0f51757aa1770bd/data/train/jaquad_train_0003.json
    extra: true
  - dest: assets/starter/kazqad.jsonl
    url: https://raw.githubusercontent.com/IS2AI/KazQAD/362e7e389d62b993546761b621e9ae64208eb9c4/data/reading-comprehension/kazqad-reading-comprehension-v1.0-kk-validation.jsonl
    extra: true
  - dest: assets/starter/norquad-0.json
    url: https://raw.githubusercontent.com/ltgoslo/NorQuAD/701f7db6a51f0264a282ce1ff8e59580251b391e/data/annotation/wikipedia/answers_1.json
    extra: true
  - dest: assets/starter/norquad-1.json
    url: https://raw.githubusercontent.com/ltgoslo/NorQuAD/701f7db6a51f0264a282ce1ff8e59580251b391e/data/annotation/wikipedia/answers_2.json
    extra: true
  - dest: assets/starter/piaf.json
    url: https://raw.githubusercontent.com/etalab-ia/piaf-code/6f860d2cd0d7afdc735ce1f924f6f66ec141a165/piaf-v1.0.json
    extra: true
  - dest: assets/starter/qed.jsonl
    url: https://raw.githubusercontent.com/google-research-datasets/QED/ec6951575cd21fa00a700654bfa2f1a7d2b644db/qed-dev.jsonlines
    extra: true
  - dest: assets/starter/squad1-dev.it.json.gz
    url: https://raw.githubusercontent.com/crux82/squad-it/19de29911098e2dc00d810ba052c825935a78fe4/SQuAD_it-test.json.gz
    extra: true
  - dest: assets/starter/squad2-dev.es.json
    url: https://raw.githubusercontent.com/ccasimiro88/TranslateAlignRetrieve/0848556b6b1628f103fb3f3fa9039fe5165d2913/SQuAD-es-v2.0/dev-v2.0-es_small.json
    extra: true
  - dest: assets/starter/squad2-dev.sv.json.gz
    url: https://raw.githubusercontent.com/susumu2357/SQuAD_v2_sv/99c115b542ebf42dc670452225dac13978c55e34/squad_dev_v2_sv.json.gz
    extra: true
  - dest: assets/starter/swequad-0.json
    url: https://raw.githubusercontent.com/dkalpakchi/SweQUAD-MC/0913c21a93b4db49b3a37aceb9b286c9f1e3056c/data/training.json
    extra: true
  - dest: assets/starter/swequad-1.json
    url: https://raw.githubusercontent.com/dkalpakchi/SweQUAD-MC/0913c21a93b4db49b3a37aceb9b286c9f1e3056c/data/dev.json
    extra: true
  - dest: assets/starter/swequad-2.json
    url: https://raw.githubusercontent.com/dkalpakchi/SweQUAD-MC/bde7fd17eaae46692ec467d5ad328236584f988f/data/test.json
    extra: true
  - dest: assets/starter/tydiqa.json
    url: https://storage.googleapis.com/tydiqa/v1.1/tydiqa-goldp-v1.1-train.json
    extra: true
  - dest: assets/starter/xquad.en.json
    url: https://raw.githubusercontent.com/google-deepmind/xquad/7d30520c717524000f0d9d2f9c10a069acd9d285/xquad.en.json
    extra: true
  # `spacy project assets` prints only the path of a file that it cannot fetch, so these paths
  # say where to ask.
  - dest: assets/FQuAD (request it at fquad.illuin.tech)
    description: "FQuAD: request it at https://fquad.illuin.tech"
    extra: true
  - dest: assets/UIT-ViQuAD (request it at nlp.uit.edu.vn)
    description: "UIT-ViQuAD: request it from the UIT NLP group, https://nlp.uit.edu.vn"
    extra: true

workflows:
  selftrain: [convert, train-source, pseudo-label, retrain, evaluate, report]
  unanswerable: [study-data, study-train, study-compare]
  translation: [translation-data, translation-systems]
  paper: [paper-pairs]
  starter-large: [starter-data, starter-large-train, starter-large-export]
  starter: [starter-data, starter-large-train, starter-label, starter-train, starter-export]

# Every command goes through scripts/step.py, which replaces {NAME} with a variable's exact value, on
# any platform and with no quoting. Its --if NAME skips the command if that variable is empty, and
# its --writes PATH skips it while PATH is up to date. {zero_shot_model} is the output of
# train-source if there is source data, and otherwise {model}.
commands:
  - name: convert
    help: Check every variable, and convert the target to a DocBin, dropping its answers
    script:
      - >-
        python scripts/step.py
        python -m spacy xmrc selftrain training/selftrain --dry-run --from {model} --source {source} --target {target}
        --gold {gold} --dev {dev} --lang {lang} --scheme {scheme} --rounds {rounds} --config {config} --gpu-id {gpu}
      - >-
        python scripts/step.py --writes corpus/selftrain/target.spacy
        python scripts/prepare_data.py convert-target {target} corpus/selftrain/target.spacy {lang}

  - name: train-source
    help: Train the model on the source data, if there is any, which gives the zero-shot reader
    # A run of no rounds, unlike `train`, sets aside the source questions that `retrain` checks on.
    script:
      - >-
        python scripts/step.py --if source --writes training/source/model-best
        {launcher} -m spacy xmrc selftrain training/source --rounds 0 --from {model} --source {source}
        --target corpus/selftrain/target.spacy --dev {dev} --lang {lang} --scheme {scheme} --config {config} --gpu-id {gpu}
    deps: [corpus/selftrain/target.spacy]

  - name: pseudo-label
    help: Label the target questions with the zero-shot reader's confident answers
    script:
      - >-
        python scripts/step.py --writes training/labels.spacy
        {launcher} -m spacy xmrc pseudo-label {zero_shot_model} corpus/selftrain/target.spacy training/labels.spacy
        --config {config} --gpu-id {gpu}
    deps: [corpus/selftrain/target.spacy]

  - name: retrain
    help: Run the rounds, starting from those labels, and keep the best reader
    # No --writes: the command itself keeps finished rounds, and prints the table either way.
    script:
      - >-
        python scripts/step.py
        {launcher} -m spacy xmrc selftrain training/selftrain --from {zero_shot_model} --target corpus/selftrain/target.spacy
        --labels training/labels.spacy --replay {source} --gold {gold} --dev {dev} --lang {lang} --scheme {scheme}
        --rounds {rounds} --config {config} --gpu-id {gpu}
    deps: [corpus/selftrain/target.spacy, training/labels.spacy]

  - name: evaluate
    help: Score the best reader on the dev set
    script:
      - >-
        python scripts/step.py --if dev --writes metrics/dev.json
        {launcher} -m spacy xmrc evaluate training/selftrain/model-best {dev} --lang {lang} --scheme {scheme}
        --output metrics/dev.json --gpu-id {gpu}
    deps: [training/selftrain/model-best/meta.json]

  - name: report
    help: Write training/selftrain/report.html, which says whether the run helped and where
    script:
      - python scripts/step.py python -m spacy xmrc report training/selftrain

  - name: package
    help: Build the best reader and its model card into a wheel in packages/
    script:
      - >-
        python scripts/step.py
        python scripts/build_package.py training/selftrain/model-best packages {name} {version}
    deps: [training/selftrain/model-best/meta.json]

  - name: paper-pairs
    help: Self-train for each of the paper's language pairs whose files are there, and print its table
    script:
      - >-
        python scripts/step.py
        python scripts/paper.py {paper_data} training/paper --from {paper_model} --config {paper_config}
        --launcher={launcher} --gpu-id {gpu}

  - name: translation-data
    help: Make the training set and the test set of the translation workflow
    script:
      - >-
        python scripts/step.py --writes corpus/translation/train.json --writes corpus/translation/test.json
        python scripts/prepare_data.py convert-or-split corpus/translation/train.json corpus/translation/test.json {lang}
        --train {translation_train} --dev {dev} --dev-share 0.5

  - name: translation-systems
    help: Train and score each translation-based reader and each baseline, and print one table
    script:
      - >-
        python scripts/step.py
        python scripts/translation.py corpus/translation/train.json corpus/translation/test.json training/translation
        --translator {translator} --rest {translator_rest} --lang {lang} --source {translation_source} --from {model}
        --encoder {translation_encoder} --systems {translation_systems} --launcher={launcher} --gpu-id {gpu}

  - name: study-data
    help: Make the training set, the dev set, and a parallel set of dev questions and their twins
    script:
      - >-
        python scripts/step.py --writes corpus/study/originals.json --writes corpus/study/dev.json
        python scripts/prepare_data.py convert-or-split corpus/study/originals.json corpus/study/dev.json {study_lang}
        --train {study_train} --dev {study_dev} --dev-share 0.2
      - >-
        python scripts/step.py --writes corpus/study/train.json
        python -m spacy xmrc perturb corpus/study/originals.json corpus/study/train.json --per-question {study_twins}
      - >-
        python scripts/step.py --writes corpus/study/parallel.json
        python -m spacy xmrc perturb corpus/study/dev.json corpus/study/parallel.json

  - name: study-train
    help: Train a monolingual and a multilingual reader
    script:
      - >-
        python scripts/step.py --writes training/monolingual/model-best
        {launcher} -m spacy xmrc train training/monolingual --train corpus/study/train.json --from {monolingual}
        --config {study_config} --gpu-id {gpu}
      - >-
        python scripts/step.py --writes training/multilingual/model-best
        {launcher} -m spacy xmrc train training/multilingual --train corpus/study/train.json --from {multilingual}
        --config {study_config} --gpu-id {gpu}
    deps: [corpus/study/train.json]

  - name: study-compare
    help: Print the five metrics and the hard questions, on the dev set and on the parallel set
    script:
      - >-
        python scripts/step.py
        python -m spacy xmrc compare corpus/study/dev.json monolingual=training/monolingual/model-best
        multilingual=training/multilingual/model-best --output metrics/study-dev.json --gpu-id {gpu}
      - >-
        python scripts/step.py
        python -m spacy xmrc compare corpus/study/parallel.json monolingual=training/monolingual/model-best
        multilingual=training/multilingual/model-best --output metrics/study-parallel.json --gpu-id {gpu}
    deps: [training/monolingual/model-best/meta.json, training/multilingual/model-best/meta.json]

  - name: starter-data
    help: Write the augmented training sets of both starters, without the held-out data
    script:
      - >-
        python scripts/step.py
        --writes corpus/starter/large.json.gz --writes corpus/starter/base/gold.json.gz --writes corpus/starter/unlabelled.json.gz
        python scripts/starter.py data corpus/starter --assets assets --sources {starter_sources}

  - name: starter-large-train
    help: Train the large reader on gold answers
    script:
      - >-
        python scripts/step.py --writes training/starter-large/model-best
        {launcher} -m spacy xmrc train training/starter-large --train corpus/starter/large.json.gz --from {starter_large}
        --config configs/starter-large.cfg --gpu-id {gpu}
    deps: [corpus/starter/large.json.gz]

  - name: starter-large-export
    help: Write it as a calibrated adapter in training/starter-large/adapter
    script:
      - >-
        python scripts/step.py --writes training/starter-large/adapter
        python scripts/starter.py export training/starter-large/model-best {starter_large} training/starter-large/adapter
        --assets assets --sources {starter_sources} --gpu-id {gpu}
    deps: [training/starter-large/model-best/meta.json]

  - name: starter-label
    help: Label questions with the large reader's distribution over answers
    script:
      - >-
        python scripts/step.py --writes corpus/starter/base/teacher.json.gz
        {launcher} scripts/starter.py label training/starter-large/model-best corpus/starter/unlabelled.json.gz
        corpus/starter/base/teacher.json.gz --gpu-id {gpu}
    deps: [training/starter-large/model-best/meta.json, corpus/starter/unlabelled.json.gz]

  - name: starter-train
    help: Train the base reader on gold answers and those soft labels
    script:
      - >-
        python scripts/step.py --writes training/starter/model-best
        {launcher} -m spacy xmrc train training/starter --train corpus/starter/base --from {starter_base}
        --config configs/starter.cfg --gpu-id {gpu}
    deps: [corpus/starter/base/gold.json.gz, corpus/starter/base/teacher.json.gz]

  - name: starter-export
    help: Write it as a calibrated adapter in training/starter/adapter
    script:
      - >-
        python scripts/step.py --writes training/starter/adapter
        python scripts/starter.py export training/starter/model-best {starter_base} training/starter/adapter
        --assets assets --sources {starter_sources} --gpu-id {gpu}
    deps: [training/starter/model-best/meta.json]
