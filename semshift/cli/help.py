"""The text of `--help`."""

MAIN_HELP = """\
semshift finds the words whose meaning changed, when, and the evidence.

  semshift inspect [OPTION=VALUE ...]          show how a corpus is parsed, without training
  semshift train [OPTION=VALUE ...]            rank a vocabulary and write the report
  semshift embed [OPTION=VALUE ...]            train and export the temporal embeddings only
  semshift explain RUN WORD [WORD ...]         show the evidence for a word
  semshift compare RUN COLUMN [--unit COLUMN]  rank the terms that change differently between groups
  semshift concordance RUN TERM [--out FILE]   list every use of a word or phrase
  semshift measure RUN MEASURE ...             frequency, axis, breadth, regression, replacements or new-words
  semshift analogy RUN TERM --from A --to B    find what another time called the same thing
  semshift export RUN TERM --out FILE          write occurrences with their senses and embeddings
  semshift diff OLD_RUN NEW_RUN                show what entered and left the top of the ranking
  semshift senses RUN TERM [--out FILE]        write a term's senses as an editable file
  semshift dictionary RUN [--missing]          match senses to WordNet or to your dictionary
  semshift annotate RUN TERM [--out FILE]      write a blind sheet for annotators
  semshift agreement RUN SHEET [SHEET ...]     validate and correct the shares with filled sheets
  semshift serve RUN [--port N]                explore any word or phrase in a browser
  semshift evaluate run=RUN task=TASK ...      evaluate a run
  semshift cache [--clear]                     show or clear the cache
  semshift dashboard ENTITY [PROJECT]          save the W&B dashboard to your project

  semshift train data=corpus data.path=speeches.csv data.period=10

Each command has its own --help.
"""

_TEXT_INPUT_HELP = """\
Input
  data=sotu|corpus|vectors|ukwa    sotu (the default) is the State of the Union addresses
  data=usages                      listed uses: a table with word, period, text, start and end, or a DWUG directory
  data.path=PATH                   a table, a directory or a quoted glob; for vectors, one file per period
  data.reader=csv|text|xml|...     the file format, if it is not detected; or MODULE.FUNCTION
  data.text_column=NAME            and data.date_column, data.id_column, if they are not detected
  data.dates=FILE                  a table with the dates of the files, or of the texts by id
  data.period=N|quarter|month      years per period (default 1); or data.boundaries=[1900,1945],
                                   data.equal_periods=N, or data.groups=[early,late]
  data.start=YEAR data.end=YEAR    the years to keep
  data.where={country:FRA}         the rows to keep
  data.lemmas=true                 read the lemmas of CoNLL-U, vertical or TEI files
  data.tokenizer=whitespace        for text that is tokenised already
  data.encoding=cp1252             for files that are not UTF-8
  data.date_order=day_first        or month_first, for dates such as 01/02/1990
"""

_EMBEDDING_HELP = f"""\
{_TEXT_INPUT_HELP}  data.aligned=true                the vector files are already aligned

Terms
  terms.lemmas=de                  use lemmas, not word forms; terms.phrases=false and the like disable a step

Embeddings
  embedding=twec                   or sw2v, tw2v, ow2v, gw2v, dw2v, sbe, dbe, skipgram
  embedding.dim=100                and .window, .negatives, .min_count, .epochs, .compass_epochs, .start
  embedding.base_run=RUN           add new text to a finished run, whose compass, periods and senses are reused
"""

_RUN_HELP = """\
Run
  hydra.run.dir=RUN                the run directory; repeat it to resume
  cache_dir=DIR seed=N
  -m                               several jobs, as in -m seed=0,1,2
  --cfg job                        print every setting
"""

COMMAND_HELP = {
    "inspect": f"""\
semshift inspect [OPTION=VALUE ...]

Shows the detected format, columns and dates, some tokenised sentences, and what is skipped. Then it reads the whole
corpus into the cache, which training reuses, and prints the periods' sizes.

{_TEXT_INPUT_HELP}  cache_dir=DIR
""",
    "train": f"""\
semshift train [OPTION=VALUE ...]

Ranks the vocabulary by change of meaning, and writes ranking.csv and report.html.

{_EMBEDDING_HELP}
Ranking
  model=joint                      or autoencoder, predictor, transformer; with .epochs, .batch_size, .i
  'words=[security,human rights]'  your own terms, or words=FILE: always tested and shown in detail
  encoder=compass                  use no model: faster and offline, but less accurate
  encoder.model=teacher            a larger sense encoder; or a Hugging Face name, or the run directory of data=tagged
  encoder.top=N encoder.uses=N     the number of terms to verify, and of uses for each
  senses.file=FILE                 your own senses, as `semshift senses` writes them; also works on a finished run
  senses.dictionary=wordnet|PATH   label the senses with definitions
  data.unit=COLUMN                 permute and resample whole authors, or other groups
  data.control=COLUMN              compare periods within that column's groups only
  score=change                     or paper, cosine; score.name=MODULE.CLASS and encoder.name= take your own
  report.words=[WORD,WORD]         further words to show in detail; report.quotes=false omits quotations
  -m sweep=fast                    search for model settings; or sweep=joint, autoencoder, predictor
  trainer=ddp trainer.devices=4    several GPUs
  trainer.FLAG=VALUE               a flag of Lightning's Trainer; callbacks=early_stopping adds a callback
  logger=wandb                     log to Weights & Biases; logger.offline=true sends nothing

Fine-tuning or distilling the sense encoder, instead of ranking
  data=tagged data.path=FILE       sense-tagged text, and data.pairs=FILE for pairs; with tuning.epochs, sweep=encoder
  tuning.teacher=RUN               distil this encoder; data.unlabelled=FILE adds text without tags

{_RUN_HELP}""",
    "embed": f"""\
semshift embed [OPTION=VALUE ...]

Trains the temporal embeddings, and writes one word2vec file per period to RUN/vectors.

{_EMBEDDING_HELP}  only_period=N                    cache one period, as in -m 'only_period=range(14)'

{_RUN_HELP}""",
    "evaluate": """\
semshift evaluate run=RUN task=TASK [OPTION=VALUE ...]

Prints a table, and writes RUN/evaluation/TASK.json and TASK.csv.

  task=gold task.path=FILE         the ranking against a word list, or binary or graded labels
  task=gold task.methods=[M.F]     the same for your own detector, a function of a word's uses
  task=planted                     how strong a change must be to be detected in this corpus
  task=stability                   agreement with other seeds, and with task.periods=[2,8] years per period
  task=baselines task.path=FILE    the paper's baselines and three models; task.over_i=true for every i
  task=synthetic                   the paper's grid of synthetic changes
  task=analogy task.path=FILE      temporal analogies, in the T1 or T2 format
  task=heldout                     held-out likelihood L and posterior P; task.split=document

  task.embeddings=[twec,sw2v]      for analogy and heldout: methods to compare
  task.seeds=[0,1,2]               repeat, and report the mean and spread
  logger=wandb cache_dir=DIR trainer=ddp
""",
}
